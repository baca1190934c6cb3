"""The fitted weights of the block scorer.

benchmarks/fit.py writes these four tables. It fits them on WCXB (Murrough Foley, CC BY 4.0) and on
magic-html's benchmark (OpenDataLab, Apache-2.0).
"""

import re


def _parse_weights(table: str) -> dict[str, float]:
    return {name: float(weight) for name, weight in re.findall(r"(\S+)=(\S+)", table)}


# The weight of a tag or a class token, for every block inside its element.
TOKEN_WEIGHTS = _parse_weights("""
recommend=-2.8 <footer>=-2.4 footer=-2.4 popup=-2.3 dialog=-2.2 <nav>=-2.1 modal=-2.1 related=-2.1
breadcrumb=-2.1 newsletter=-2.1 <dialog>=-2 consent=-2 cookie=-2 breadcrumbs=-2 navbox=-2
<aside>=-1.9 control=-1.8 signature=-1.6 copyright=-1.4 <form>=-1.4 complementary=-1.4
disclaimer=-1.3 actions=-1.3 author=-1.3 banner=-1.2 legal=-1.2 menu=-1.1 reviews=-1.1 bio=-1.1
recommended=-1.1 navbar=-1 sidebar=-1 review=-1 login=-1 dropdown=-1 right=-1 share=-0.9 social=-0.9
ad=-0.9 signup=-0.9 tags=-0.9 pagination=-0.9 filter=-0.9 tooltip=-0.9 hot=-0.9 foot=-0.9
crumbs=-0.9 trending=-0.9 carousel=-0.9 meta=-0.9 side=-0.8 ads=-0.8 advertisement=-0.8
subscribe=-0.8 pager=-0.8 toolbar=-0.8 cart=-0.8 popular=-0.8 qrcode=-0.8 relate=-0.8 prev=-0.8
comment=-0.8 links=-0.8 navigation=-0.7 rank=-0.7 <figcaption>=-0.7 nav=-0.6 <figure>=-0.6
header=-0.5 caption=-0.5 feed=-0.4 posts=-0.4 promo=-0.3 toc=-0.3 form=-0.3 next=-0.2 bar=-0.2
overlay=-0.2 comments=-0.1 cta=-0.1 <header>=-0.1 gallery=-0.1 date=-0.1 user=-0.1 widget=0 btn=0
<blockquote>=0.1 button=0.1 rating=0.1 step=0.1 card=0.1 <li>=0.3 <table>=0.4 slider=0.4 faq=0.5
quote=0.5 paragraph=0.5 listing=0.6 <h3>=0.7 <article>=0.9 <p>=0.9 details=0.9 verbatim=1 <dt>=1
<dd>=1 <h2>=1.6 <pre>=6 deprecated=8 deprecation=8""")
# The weights of `BlockScorer.compute_features`, for other pages and for articles.
FEATURE_WEIGHTS = _parse_weights("""
length=1.58 is_tiny=-0.73 link_ratio=-1.41 is_sentence=0.58 is_truncated=-0.82 has_copyright=-2.18
same_text_count=-0.95 same_path_count=0.71 bias=0.19 page_prose=-0.2 prose_before=-1.06
in_teaser=0.35 in_comment=-0.06 above_headline=-3.27 headline_distance=-0.26 in_lead=0.47
in_lead_group=0.96 in_core=1.25 outside_main_group=-1.1 outside_article=-2 in_post=-0.1""")
ARTICLE_FEATURE_WEIGHTS = _parse_weights("""
length=0.9 is_tiny=-0.85 link_ratio=-2.57 is_sentence=1.26 is_truncated=-1.09 has_copyright=-1.3
same_text_count=-1.27 same_path_count=0.85 bias=-1.09 page_prose=-0.45 prose_before=-2.05
in_teaser=-0.71 in_comment=-0.09 above_headline=-3.91 headline_distance=-0.05 in_lead=0.22
in_lead_group=0.85 in_core=1.81 outside_main_group=-4.09 outside_article=-1.68 in_post=1.29""")
# The weights of `BlockScorer.compute_context_features`.
CONTEXT_WEIGHTS = _parse_weights("""
bias=-1 score=0.71 max_score=-0.2 path_mean=2.52 group_mean=1.41""")
