"""The words in a picture, by RapidOCR. Its models come with the package, and run in the process."""

import os
import threading
from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec
from statistics import median
from typing import Any, NamedTuple

from thinkact.core.errors import MissingExtra
from thinkact.core.threads import model_threads
from thinkact.documents import limits
from thinkact.documents.pages import Page
from thinkact.documents.readers.file import File
from thinkact.documents.readers.printed.pages import Drawing, layout_of, texts_of
from thinkact.documents.readers.printed.spans import Word, lines_of, spans_of

PURPOSE = "Reading a scan or a picture"
LONGEST_SIDE = 2000  # pixels
_FORMATS = ("PNG", "JPEG", "TIFF", "WEBP", "BMP")
_LEAST_CONFIDENCE = 0.7
_ENGINE = threading.Lock()


class _Attempt(NamedTuple):
    characters: int  # in level lines
    lines: list[tuple[Any, str]]  # each one's corners and text
    unsure: int  # lines that are dropped
    height: float


def is_installed() -> bool:
    return find_spec("rapidocr") is not None


def read(file: File) -> Iterator[Page]:
    if not is_installed():
        raise MissingExtra(PURPOSE, "ocr")
    texts = texts_of([layout_of(drawing_of(pixels, file, at)) for at, pixels in enumerate(_frames(file), 1)])
    parts = ((f"page {at}" if len(texts) > 1 else "", text, ()) for at, text in enumerate(texts, 1))
    yield file.page("", parts)


def _frames(file: File) -> Iterator[Any]:
    import numpy
    from PIL import Image, ImageOps, UnidentifiedImageError

    limits.check_size(file.path.stat().st_size, limits.BINARY_BYTES)
    try:
        with Image.open(file.path, formats=_FORMATS) as image:
            count = getattr(image, "n_frames", 1) if image.format == "TIFF" else 1  # others are animations
            limits.check_count(count, limits.PARTS, "pages")
            for number in range(count):
                image.seek(number)
                limits.check_count(image.width * image.height, limits.PIXELS, "pixels")
                frame = ImageOps.exif_transpose(image)
                if frame.mode.startswith("I;16"):
                    frame = Image.fromarray((numpy.asarray(frame) >> 8).astype("uint8"))
                frame = frame.convert("RGBA")
                frame.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
                paper = Image.alpha_composite(Image.new("RGBA", frame.size, "white"), frame)
                yield numpy.asarray(paper)[:, :, 2::-1]
    except UnidentifiedImageError as error:
        raise limits.Unreadable("it is damaged, or not a picture") from error
    except Image.DecompressionBombError:
        limits.check_count(limits.PIXELS + 1, limits.PIXELS, "pixels")


@cache
def _engine() -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read on import; it would report to Microsoft
    import onnxruntime
    from rapidocr import RapidOCR

    onnxruntime.disable_telemetry_events()
    threads = {"EngineConfig.onnxruntime.intra_op_num_threads": model_threads() or -1}
    return RapidOCR(
        params={"Global.log_level": "critical", "Global.use_cls": False, "Det.limit_type": "max"} | threads
    )


def drawing_of(pixels: Any, file: File, page: int) -> Drawing:
    """Recognise the words in rows of BGR pixels. A page scanned sideways or upside down is turned."""
    import numpy

    is_marked = min(pixels.shape[:2]) > 8 and numpy.ptp(pixels[:, :, :3]) > 16
    best = _Attempt(-1, [], 0, 1)
    for quarters in (0, 2, 1, 3) if is_marked else ():
        turned = numpy.ascontiguousarray(numpy.rot90(pixels[:, :, :3], quarters))
        with _ENGINE:
            found = _engine()(turned, text_score=0.0)
        if getattr(found, "txts", None) is None:
            break
        lines = list(zip(found.boxes.tolist(), found.txts, found.scores, strict=True))
        sure = [(box, text) for box, text, score in lines if score > _LEAST_CONFIDENCE and text.strip()]
        level = [text for box, text in sure if box[1][0] - box[0][0] > box[3][1] - box[0][1]]
        attempt = _Attempt(sum(map(len, level)), sure, len(lines) - len(sure), len(turned))
        best = max(best, attempt, key=lambda one: one.characters)
        if len(level) > 0.7 * len(lines):
            break
    if best.lines and 3 * best.unsure > len(best.lines):
        file.notes.append(f"much of page {page} is too unclear for OCR, or in a script that it does not know")
    return _placed(best.lines, best.height)


def _placed(lines: list[tuple[Any, str]], height: float) -> Drawing:
    slopes = [
        (box[1][1] - box[0][1]) / (box[1][0] - box[0][0])
        for box, text in lines
        if box[1][0] - box[0][0] > 200
    ]
    slope = median(slopes or [0])  # paper is never fed quite straight
    usual = median([box[3][1] - box[0][1] for box, _ in lines] or [1])
    words = []
    for (top_left, _, bottom_right, bottom_left), text in lines:
        tall = bottom_left[1] - top_left[1]
        size = max(1, 0.75 * (usual if 0.6 < tall / max(usual, 1) < 1.5 else tall))
        middle = (top_left[1] + bottom_left[1]) / 2 - slope * bottom_left[0]
        left, right = (x + slope * middle for x in (bottom_left[0], bottom_right[0]))
        words.append(
            Word(
                text.strip(),
                left + size / 4,
                max(left + size / 2, right - size / 4),
                middle + 0.3 * size,
                size,
            )
        )
    rows = lines_of(span for word in words for span in spans_of([(0, word)]))
    return Drawing(height, [span.words[0] for row in rows for span in row])
