"""What a shape remembers of its file: a `Layout`, which a .blend can store, and a `FileSource`, which it cannot."""

from dataclasses import dataclass, field
from typing import NamedTuple, TypedDict

from ..arrays import Array


class Layout(TypedDict, total=False):
    """How a file was laid out, as JSON values. The keys are stored in users' .blend files, so they never change."""

    format: str
    columns: list[str]
    """The names of the columns that were read."""
    folder: str
    single: bool
    """Whether the coordinates come from Blender's float32."""
    crs: str
    """The coordinate reference system, as WKT or an EPSG code."""
    geokeys: str
    """The same as GeoTIFF records, where that is all that a LAS file gave."""
    height_scale: float
    """What the file's z was multiplied by, to have the unit of x and y."""
    order: list[str]
    """The file's columns in order, with x, y and z, under our names."""
    spelling: dict[str, str]
    """The file's own names, by ours."""
    header: str | None
    """What it takes to write the header again. LAS: an empty file in base64. Lists: what precedes the names."""
    material_bytes: dict[str, str]
    """An OBJ's names for materials, in hexadecimal, where they are not ASCII. Its library has the same bytes."""
    text: bool
    singles: list[str]
    """The properties of vertices that are declared float32. In a text file they are read as float64 all the same."""
    other_singles: dict[str, list[str]]
    """The same for each other element of a PLY file."""
    byte_order: str
    comments: list[str]
    obj_info: list[str]
    preamble: list[str]
    """The lines above a list's points."""
    counted: bool
    """Whether one of those is the number of points."""
    delimiter: str
    decimal_comma: bool
    newline: str
    encoding: str
    """A PCD file's DATA line."""
    widths: dict[str, int]
    """The fields of a PCD file that hold several numbers."""
    packed_color: tuple[str, str, int]
    """The name and type of a PCD file's colour field, and its highest byte where that is no column."""


@dataclass(frozen=True, eq=False)
class NoReturns:
    """The rows of a scan whose rays hit nothing."""

    returned: Array
    """For each row of the file, whether it is a point."""
    columns: dict[str, Array]
    """The values in the other rows."""


@dataclass(frozen=True, eq=False, kw_only=True)
class FileSource:
    """The rest of a file, for writing it again with other columns. Each format adds what it needs."""

    extras: str = ""
    """What only this holds, in words for a note."""
    fingerprint: int | None = None
    """Of the polygons and all else that must stay the same for this to be of use."""
    no_returns: NoReturns | None = field(default=None, repr=False)

    def is_available(self) -> bool:
        """False if it needs the file itself, and that has changed."""
        return True


class Written(NamedTuple):
    """What a format's writer reports."""

    lost_columns: list[str]
    notes: tuple[str, ...] = ()
