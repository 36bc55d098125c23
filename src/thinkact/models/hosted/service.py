"""Where each service is, how it wants its key, and how the key is kept out of messages."""

import ipaddress
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, unquote, urlsplit

from thinkact.core.errors import InputError

# Services quote a wrong key whole, or with its middle starred out.
_KEY_SHAPES = re.compile(r"[\w-]*\*{4,}[\w-]*|\b(?:sk-|AIza)[\w-]{12,}|(?<=Bearer )[\w.~+/=-]{12,}")


@dataclass(frozen=True)
class Service:
    url: str
    url_variable: str
    key_variables: tuple[str, ...]
    key_header: str = "Authorization"
    header_variables: Mapping[str, str] = field(default_factory=dict)
    needs_key: bool = True
    advice: str = ""  # for when nothing answers at the address

    def address(self, given: str | None = None) -> str:
        url = (given or os.environ.get(self.url_variable, "")).strip() or self.url
        if "://" not in url and (port := urlsplit(self.url).port):
            # OLLAMA_HOST is mostly a bare host, written for the server to listen on.
            url = f"http://{url}" if re.search(r":\d+/?$", url) else f"http://{url.rstrip('/')}:{port}"
            url = re.sub(r"//(0\.0\.0\.0)?:", "//127.0.0.1:", url)
        return url

    def is_own(self, url: str) -> bool:
        """Tell whether `url` is the maker's own service, a regional one included."""
        return f".{host_of(url)}".endswith(f".{host_of(self.url)}")

    def check_address(self, url: str) -> None:
        if not host_of(url) or not url.lower().startswith(("http://", "https://")):
            raise InputError(
                f"The model's address is not an http or https URL. "
                f"Set {self.url_variable} or base_url to one such as {self.url}."
            )

    def headers(self, url: str, key: str | None) -> dict[str, str]:
        """Return the authentication headers. Only the maker's own service insists on a key."""
        keys = (key, *map(os.environ.get, self.key_variables))
        key = next((found.strip() for found in keys if found and found.strip()), "")
        variable = self.key_variables[0]
        if not key and self.needs_key and self.is_own(url):
            raise InputError(f"There is no key for {host_of(url)}. Set {variable}, or choose another model.")
        if not (key.isascii() and key.isprintable()):
            raise InputError(f"The key has an invalid character. Set {variable} to the key alone.")
        headers = {
            header: value.strip()
            for name, header in self.header_variables.items()
            if (value := os.environ.get(name))
        }
        if key:
            headers[self.key_header] = f"Bearer {key}" if self.key_header == "Authorization" else key
        return headers


OPENAI = Service(
    "https://api.openai.com/v1",
    "OPENAI_BASE_URL",
    ("OPENAI_API_KEY",),
    header_variables={"OPENAI_ORG_ID": "OpenAI-Organization", "OPENAI_PROJECT_ID": "OpenAI-Project"},
)
ANTHROPIC = Service("https://api.anthropic.com", "ANTHROPIC_BASE_URL", ("ANTHROPIC_API_KEY",), "x-api-key")
GEMINI = Service(
    "https://generativelanguage.googleapis.com/v1beta/openai",
    "GEMINI_BASE_URL",
    ("GEMINI_API_KEY", "GOOGLE_API_KEY"),
)
OLLAMA = Service(
    "http://127.0.0.1:11434", "OLLAMA_HOST", ("OLLAMA_API_KEY",), needs_key=False, advice="Start Ollama"
)


def host_of(url: str) -> str:
    """Return the URL's host, or an empty string if the URL is malformed."""
    try:
        parts = urlsplit(url)
        return (parts.hostname or "") if parts.port != 0 else ""
    except ValueError:
        return ""


def is_loopback(url: str) -> bool:
    try:
        return ipaddress.ip_address(host_of(url)).is_loopback
    except ValueError:
        return host_of(url) == "localhost"


def shown_address(url: str) -> str:
    """Return the URL without the parts that may hold a key."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}"


def secrets_in(url: str) -> list[str]:
    parts = urlsplit(url)
    password = parts.password or parts.username or ""
    values = [value for name, value in parse_qsl(parts.query) if "version" not in name]
    return [password, unquote(password), parts.query, *values]


def redact(text: str, secrets: Iterable[str]) -> str:
    for secret in sorted({secret.removeprefix("Bearer ") for secret in secrets if secret}, key=len)[::-1]:
        # A placeholder such as "x" must not eat the letters of other words.
        pattern = re.escape(secret) if len(secret) >= 8 else rf"(?<![\w-]){re.escape(secret)}(?![\w-])"
        text = re.sub(pattern, "[key]", text)
    return _KEY_SHAPES.sub("[key]", text)
