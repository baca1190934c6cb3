"""The parts that `online_search` and `channels` are built from."""

VERSION = "0.3.0"
PRODUCT_NAME = "online-search"
