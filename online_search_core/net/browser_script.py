"""The script that the browser runs in each page to take snapshots of its DOM."""

# Runs before the page's scripts, which may overwrite the globals that it saves. It defines
# `onlineSearchSnapshot`, which returns the fields of `_Snapshot` and then scrolls down.
INIT_SCRIPT = r"""(() => {
  const {setTimeout: nativeSetTimeout, getComputedStyle, Map, Date} = window;
  const {scrollBy} = Element.prototype;
  const rowsByList = new Map();  // For each list, the markup of each row by its text.
  let lastTimerTime = 0;
  let urlBeforeScrolling = '';  // Some pages write the visible section into their URL.

  window.setTimeout = (callback, delay, ...rest) => {
    if (delay <= 3000) lastTimerTime = Math.max(lastTimerTime, Date.now() + +delay);
    return nativeSetTimeout(callback, delay, ...rest);
  };

  const listElements = node => [...node.querySelectorAll('*')].flatMap(
    element => element.shadowRoot ? [element, ...listElements(element.shadowRoot)] : element);

  // Returns the largest scrollable element, which may be the viewport.
  const findScroller = elements => elements
    .filter(element => element.scrollHeight > element.clientHeight + 50)
    .filter(element => element === document.scrollingElement
      || /auto|scroll/.test(getComputedStyle(element).overflowY))
    .sort((a, b) => b.clientWidth * b.clientHeight - a.clientWidth * a.clientHeight)[0];

  // A virtualized list contains only the visible rows. Returns `markup` with the others restored.
  const restoreRows = (markup, elements) => {
    for (const list of elements.filter(element => element.childElementCount > 4)) {
      const rows = [...list.children];
      const isUniform = rows.every(row => row.tagName === rows[0].tagName);
      if (!isUniform || list.textContent.length > 50000) continue;
      const current = new Map(rows.map(row => [row.textContent, row.outerHTML]));
      const previous = [...rowsByList.get(list) ?? []];
      // It is virtualized once more than two of its first rows have been removed.
      const removedCount = previous.findIndex(([text]) => current.has(text));
      const allRows = removedCount > 0 ? new Map([...previous, ...current]) : current;
      rowsByList.set(list, allRows);
      if (removedCount > 2)
        markup = markup.replace(list.innerHTML, () => [...allRows.values()].join(''));
    }
    return markup;
  };

  // A visible spinner, or text such as "Loading..." outside headings, links and code.
  const SPINNERS = '[aria-busy=true], [role=progressbar]:not([aria-valuenow]), .spinner, .skeleton';
  const NOT_PLACEHOLDERS = 'h1, h2, h3, h4, h5, h6, a, button, pre, code, table, li, dt';
  const LOADING_TEXT = /^(loading|please wait|加载中|正在加载)(.{0,30}(\.{3}|…))?$/i;
  const isLoadingText = node => node.nodeType === 3 && LOADING_TEXT.test(node.data.trim());
  const isPlaceholder = element => (element.matches(SPINNERS)
      || [...element.childNodes].some(isLoadingText) && !element.closest(NOT_PLACEHOLDERS))
    && element.checkVisibility({opacityProperty: true, visibilityProperty: true});

  window.onlineSearchSnapshot = () => {
    const url = location.href;
    const root = document.documentElement;
    const elements = listElements(document);
    const shadowRoots = elements.map(element => element.shadowRoot).filter(shadow => shadow);
    const visibleLength = (document.body ?? root).innerText.trim().length;
    const length = shadowRoots.reduce((sum, node) => sum + node.textContent.length, visibleLength);
    const html = root.getHTML ? root.getHTML({shadowRoots}) : root.innerHTML;
    const markup = restoreRows(html, elements);
    const scroller = findScroller(elements) ?? root;
    const previousTop = scroller.scrollTop;
    // With little text for its height the page may be virtualized, so no row may be skipped.
    const screenCount = length < scroller.scrollHeight / 2 ? 0.8 : 2;
    scrollBy.call(scroller, {top: screenCount * scroller.clientHeight, behavior: 'instant'});
    const hasScrolled = scroller.scrollTop > previousTop;
    if (hasScrolled) urlBeforeScrolling ||= url;
    return {
      url: urlBeforeScrolling || url,
      markup: markup.slice(0, 2e7),
      length: length + markup.length - html.length,
      may_change: !length || hasScrolled || lastTimerTime > Date.now(),
      has_placeholder: elements.some(isPlaceholder),
    };
  };
})()"""
