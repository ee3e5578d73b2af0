"""Where the judge is, and whether pictures may go there. It makes no connection."""

from dataclasses import dataclass, field
from ipaddress import ip_address
from urllib.parse import SplitResult, urlsplit

from ..errors import BakeError

DEFAULT_ADDRESS = "http://127.0.0.1:11434/v1"  # Ollama's, on this machine
DEFAULT_PATIENCE = 120.0  # s; a first answer also loads the model
PREFERENCES = "in PIAvatar's preferences"


class JudgeError(BakeError):
    """The judge gives no score that can be used."""


@dataclass
class Server:
    address: str = DEFAULT_ADDRESS
    model: str = ""  # empty for the only one that it has
    key: str = field(default="", repr=False)
    patience: float = DEFAULT_PATIENCE  # s, for each answer
    may_go_online: bool = False


def is_this_machine(host: str) -> bool:
    """By its spelling alone: to look a name up would already be to go online."""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def permitted_url(server: Server) -> SplitResult:
    """That of the API's root. An address that is refused is not repeated, as it may hold a key."""
    text = server.address.strip() or DEFAULT_ADDRESS
    try:
        url = urlsplit(text if "://" in text else f"http://{text}")
        is_sound = url.scheme in ("http", "https") and url.hostname and url.port != 0
    except ValueError:
        is_sound = False
    if not is_sound or not all("!" <= letter <= "~" and letter not in "@?#" for letter in text):
        raise JudgeError(
            f"The Judge Address {PREFERENCES} must look like {DEFAULT_ADDRESS}, with no password"
        )
    if not (server.may_go_online or is_this_machine(url.hostname or "")):
        raise JudgeError(
            f"The judge at {url.netloc} is on another computer, and Blender is offline: turn on "
            "Allow Online Access in Preferences > System"
        )
    if not (server.key.isascii() and server.key.isprintable()):
        raise JudgeError(f"The Judge Key {PREFERENCES} has a character that no key can have")
    path = url.path.rstrip("/").removesuffix("/chat/completions")
    return url._replace(path=path or "/v1")
