"""Selects the proxy for a URL."""

import re
import urllib.request
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from online_search_core.errors import ErrorCode, ToolError
from online_search_core.net.guard import matches_host_list
from online_search_core.net.urls import DEFAULT_PORTS, get_endpoint, get_origin
from online_search_core.settings import USERINFO_RULE, get_env_value, has_valid_userinfo
from online_search_core.text import split_list

_PROXY_VARIABLES = ("HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY")
_SEARCH_PROXY_VARIABLES = ("DDGS_PROXY", *_PROXY_VARIABLES)
_WINDOWS_REGISTRY_KEY = r"Software\Microsoft\Windows\CurrentVersion\Internet Settings"


@dataclass(frozen=True)
class Proxy:
    url: str = field(repr=False)  # Its userinfo may contain a password.
    source: str  # The variable or setting that names it.

    def __str__(self) -> str:
        return f"{get_origin(self.url)} (from {self.source})"


def _read_system_proxy() -> tuple[str, str]:
    """Return the proxy URL and the bypass list in the settings of Windows or macOS."""
    proxies = {}
    bypass_list = ""
    if hasattr(urllib.request, "getproxies_registry"):
        import winreg

        registry: Any = winreg  # Its attributes are declared for Windows only.
        proxies = urllib.request.getproxies_registry()
        root = registry.HKEY_CURRENT_USER
        with suppress(OSError), registry.OpenKey(root, _WINDOWS_REGISTRY_KEY) as key:
            bypass_list, _ = registry.QueryValueEx(key, "ProxyOverride")
    elif hasattr(urllib.request, "getproxies_macosx_sysconf"):
        from _scproxy import _get_proxy_settings  # type: ignore[import-not-found, unused-ignore]

        proxies = urllib.request.getproxies_macosx_sysconf()
        bypass_list = ",".join(_get_proxy_settings().get("exceptions", ()))
    # Python guesses the schemes of these entries: https:// means HTTP, and socks4:// any SOCKS.
    for protocol in ("https", "http", "socks"):
        if proxy_url := proxies.get(protocol):
            scheme, _, authority = proxy_url.rpartition("://")
            is_socks = protocol == "socks" or scheme.startswith("socks")
            return f"{'socks5' if is_socks else 'http'}://{authority}", bypass_list
    return "", bypass_list


def _is_bypassed(url: str, system_bypass_list: str) -> bool:
    """Whether `url` is requested with no proxy. An entry also matches its subdomains."""
    host, port = get_endpoint(url)
    no_proxy = f"{get_env_value('NO_PROXY')},{get_env_value('no_proxy')}"
    bypass_list = f"localhost,127.0.0.0/8,::1,{system_bypass_list},{no_proxy}"
    entries = [entry.lstrip(".") for entry in split_list(bypass_list)]
    if "<local>" in entries and "." not in host:
        return True
    return matches_host_list(entries + [f"*.{entry}" for entry in entries], host, port)


def select_proxy(url: str, is_search: bool = False) -> Proxy | None:
    """Return the current proxy for `url`: that of the first variable set, else the system's."""
    bypass_list = ""
    for source in _SEARCH_PROXY_VARIABLES if is_search else _PROXY_VARIABLES:
        if proxy_url := get_env_value(source) or get_env_value(source.lower()):
            break
    else:
        source = "the system's settings"
        proxy_url, bypass_list = _read_system_proxy()
    if not proxy_url or _is_bypassed(url, bypass_list):
        return None
    if "://" not in proxy_url:
        proxy_url = f"http://{proxy_url}"
    proxy_url = re.sub("^socks5?:", "socks5h:", proxy_url)  # The proxy then resolves host names.
    with suppress(ValueError):
        has_known_scheme = urlsplit(proxy_url).scheme in DEFAULT_PORTS
        if has_known_scheme and all(get_endpoint(proxy_url)) and has_valid_userinfo(proxy_url):
            return Proxy(proxy_url, source)
    # A direct connection would expose traffic that the user meant to send through a proxy.
    hint = f"Write it as http://host:port or socks5://host:port, with {USERINFO_RULE}"
    raise ToolError(ErrorCode.UNREACHABLE, f"the proxy in {source} is not a usable address", hint)
