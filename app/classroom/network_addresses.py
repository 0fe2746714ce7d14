"""Local network addresses at which students' devices can reach this machine."""

import re
import socket
from dataclasses import dataclass
from ipaddress import ip_address
from pathlib import Path

import psutil

# Adapters of virtual machines, containers and VPNs, which students usually cannot reach.
_VIRTUAL_ADAPTER = re.compile(
    r"docker|^br-|veth|virbr|vmnet|vmware|virtualbox|vbox|wsl|hyper-v|^u?tun|^tap|^wg|vpn|"
    r"tailscale|zerotier|bluetooth|蓝牙",
    re.IGNORECASE,
)
_WIRELESS_ADAPTER = re.compile(r"^wl|wi-?fi|^en0$|无线", re.IGNORECASE)


@dataclass(frozen=True)
class NetworkAddress:
    url: str
    adapter: str
    virtual: bool


def is_in_container() -> bool:
    return Path("/.dockerenv").exists() or Path("/run/.containerenv").exists()


def list_local_addresses(host: str, port: int) -> list[NetworkAddress]:
    """List the URLs of a server bound to `host`: wireless adapters first, virtual ones last.

    Inside a container, every adapter counts as virtual.
    """
    adapter_stats, is_container = psutil.net_if_stats(), is_in_container()
    addresses = [
        NetworkAddress(
            f"http://{entry.address}:{port}/",
            adapter,
            is_container or bool(_VIRTUAL_ADAPTER.search(adapter)),
        )
        for adapter, entries in psutil.net_if_addrs().items()
        for entry in entries
        if entry.family == socket.AF_INET
        and (adapter not in adapter_stats or adapter_stats[adapter].isup)
        and host in ("0.0.0.0", entry.address)
        and not (ip_address(entry.address).is_loopback or ip_address(entry.address).is_link_local)
    ]
    return sorted(
        addresses,
        key=lambda address: (address.virtual, not _WIRELESS_ADAPTER.search(address.adapter)),
    )
