"""Images and PDFs, known by their content. An image is made into one that every service accepts."""

import io
import re
import sys
from typing import TYPE_CHECKING

from thinkact.core import limits
from thinkact.core.attachments import PDF, Upload
from thinkact.core.bugs import library_at_work
from thinkact.core.errors import InputError

if TYPE_CHECKING:
    from PIL.Image import Image

_IMAGE = re.compile(
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF.{4}WEBP|BM.{4}\x00{4}|II\*\x00|MM\x00\*|.{4}ftypavi[fs]", re.DOTALL
)
_HEIF = re.compile(rb".{4}ftyp(hei[cxms]|hev[cx]|m[is]f1)", re.DOTALL)
_PDF = re.compile(rb"(\xef\xbb\xbf)?\s{0,1000}%PDF-\d")
_READ = ("PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF", "AVIF")
_SENT = ("PNG", "JPEG", "WEBP")
# The strictest service allows 8,000 pixels a side, and 5 MB once encoded.
_LONGEST_SIDE, _MOST_BYTES = 8000, 5 * 2**20 * 3 // 4
_SIDE_WHEN_SHRUNK = 4096
_ORIENTATION = 0x0112  # the EXIF tag


def is_picture(value: object) -> bool:
    """Tell whether it is a Pillow image, or the bytes of an image or a PDF."""
    if isinstance(value, bytes | bytearray):
        return any(magic.match(value) for magic in (_IMAGE, _HEIF, _PDF))
    return isinstance(value, getattr(sys.modules.get("PIL.Image"), "Image", ()))


def read_picture(value: "bytes | bytearray | Image", name: str) -> Upload:
    """Read an image or a PDF, unchanged where possible.

    An `InputError` gives the reason, but not the name.
    """
    if not isinstance(value, bytes | bytearray):
        return Upload(name, *_redrawn(value))
    data = bytes(value)
    if len(data) > limits.FILE_BYTES:
        raise InputError(f"it is over the limit of {limits.FILE_BYTES // 2**20} MB")
    if _PDF.match(data):
        return Upload(name, PDF, data)
    if _HEIF.match(data):
        raise InputError("no service is sure to take HEIC; save it as JPEG")
    import PIL.Image

    too_large = InputError(f"it is over the limit of {limits.IMAGE_PIXELS:,} pixels")
    try:
        with PIL.Image.open(io.BytesIO(data), formats=_READ) as image:
            if image.width * image.height > limits.IMAGE_PIXELS:
                raise too_large
            return Upload(name, *_acceptable(image, data))
    except InputError:
        raise
    except PIL.Image.DecompressionBombError:
        raise too_large from None
    except Exception as error:
        if not library_at_work(error, "PIL"):
            raise
        raise InputError("the image is damaged or cut short") from error


def _acceptable(image: "Image", data: bytes) -> tuple[str, bytes]:
    frames = getattr(image, "n_frames", 1)
    if image.format == "TIFF" and frames > 1:
        raise InputError(f"it has {frames} pages; save it as a PDF")
    small = len(data) <= _MOST_BYTES and max(image.size) <= _LONGEST_SIDE
    if not small:
        image.draft(None, (_SIDE_WHEN_SHRUNK, _SIDE_WHEN_SHRUNK))
    image.load()
    # Services ignore the tag by which a phone says that it was held sideways.
    upright = image.getexif().get(_ORIENTATION, 1) == 1
    if image.format in _SENT and small and upright and frames == 1 and image.mode != "CMYK":
        return f"image/{image.format.lower()}", data
    return _redrawn(image)


def _redrawn(original: "Image") -> tuple[str, bytes]:
    from PIL import Image, ImageOps

    image = ImageOps.exif_transpose(original)
    if image.mode.startswith("I;16"):  # converting would clip it to white
        image = image.convert("I").point(lambda level: level / 256)
    drawn = image.convert("RGBA")
    image = Image.new("RGB", image.size, "white")
    image.paste(drawn, mask=drawn)
    side, format = _LONGEST_SIDE, "JPEG" if original.format in ("JPEG", "MPO", "AVIF") else "PNG"
    while True:
        image.thumbnail((side, side))
        image.save(written := io.BytesIO(), format, quality=88)
        if written.tell() <= _MOST_BYTES:
            return f"image/{format.lower()}", written.getvalue()
        if format == "JPEG":
            side = min(_SIDE_WHEN_SHRUNK, max(image.size) * 3 // 4)
        format = "JPEG"
