"""Kubernetes' `ip` and `cidr` libraries."""

from __future__ import annotations

import re
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from vendor_crds.validation import formats
from vendor_crds.validation.cel.runtime.functions import define, overload, succeeds
from vendor_crds.validation.cel.runtime.values import (
    RuleError,
)


@dataclass(frozen=True)
class Ip:
    address: IPv4Address | IPv6Address


@dataclass(frozen=True)
class Cidr:
    """The address keeps its host bits, until `masked()` clears them."""

    ip: Ip
    bits: int


@overload("ip", str)
def _parse_ip(text: str) -> Ip:
    if formats.ip_version(text) is None:
        raise RuleError(f"{text[:80]!r} is not an IP address")
    address = ip_address(text)
    if isinstance(address, IPv6Address) and address.ipv4_mapped is not None:
        raise RuleError(f"IPv4-mapped IPv6 address {text!r} is not allowed")
    return Ip(address)


@overload("cidr", str)
def _parse_cidr(text: str) -> Cidr:
    address, _, bits = text.rpartition("/")
    ip = _parse_ip(address or text)
    if not re.fullmatch("0|[1-9][0-9]{0,2}", bits) or int(bits) > ip.address.max_prefixlen:
        raise RuleError(f"{text[:80]!r} is not a CIDR")
    return Cidr(ip, int(bits))


@overload("masked", Cidr)
def _masked(cidr: Cidr) -> Cidr:
    network = ip_network((cidr.ip.address, cidr.bits), strict=False)
    return Cidr(Ip(network.network_address), cidr.bits)


@overload("containsIP", Cidr, Ip)
def _contains_ip(cidr: Cidr, ip: Ip) -> bool:
    return ip.address in ip_network((cidr.ip.address, cidr.bits), strict=False)


@overload("containsCIDR", Cidr, Cidr)
def _contains_cidr(outer: Cidr, inner: Cidr) -> bool:
    return outer.bits <= inner.bits and _contains_ip(outer, inner.ip)


@overload("isLinkLocalMulticast", Ip)
def _is_link_local_multicast(ip: Ip) -> bool:
    first, second, third = ip.address.packed[:3]
    if ip.address.version == 4:
        return (first, second, third) == (224, 0, 0)
    return first == 0xFF and second & 0x0F == 2


@overload("isGlobalUnicast", Ip)
def _is_global_unicast(ip: Ip) -> bool:
    """In Go's sense, which takes in private addresses."""
    address = ip.address
    is_special = address.is_unspecified or address.is_loopback or address.is_link_local
    return not (is_special or address.is_multicast or str(address) == "255.255.255.255")


define("isIP", (str,), succeeds(_parse_ip))
define("isCIDR", (str,), succeeds(_parse_cidr))
define("ip.isCanonical", (str,), lambda text: str(_parse_ip(text).address) == text)
define("string", (Ip,), lambda ip: str(ip.address))
define("string", (Cidr,), lambda cidr: f"{cidr.ip.address}/{cidr.bits}")
define("family", (Ip,), lambda ip: ip.address.version)
define("isUnspecified", (Ip,), lambda ip: ip.address.is_unspecified)
define("isLoopback", (Ip,), lambda ip: ip.address.is_loopback)
define("isLinkLocalUnicast", (Ip,), lambda ip: ip.address.is_link_local)
define("ip", (Cidr,), lambda cidr: cidr.ip)
define("prefixLength", (Cidr,), lambda cidr: cidr.bits)
define("containsIP", (Cidr, str), lambda cidr, text: _contains_ip(cidr, _parse_ip(text)))
define("containsCIDR", (Cidr, str), lambda cidr, text: _contains_cidr(cidr, _parse_cidr(text)))
