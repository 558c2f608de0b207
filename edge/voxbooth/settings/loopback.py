"""Traffic that stays on this machine needs neither a token nor TLS."""

from ipaddress import ip_address


def is_loopback(host: str) -> bool:
    """Say whether a host is this machine's loopback.

    Only the name is looked at: what a resolver says today, it need not say tomorrow.
    """
    try:
        return host.lower() == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False
