"""The coordinate reference system in a LAS header: WKT, or GeoTIFF keys in older files."""

import base64
import re
from contextlib import suppress

import laspy
import numpy as np

from .crs import geographic_name, geotiff_keys, height_scale
from .layout import Layout

_PROJECTION = "LASF_Projection"
_WKT, _KEY_DIRECTORY, _KEY_DOUBLES, _KEY_TEXTS = 2112, 34735, 34736, 34737
_GEOTIFF_RECORDS = (_KEY_DIRECTORY, _KEY_DOUBLES, _KEY_TEXTS)
_MODEL, _GEOGRAPHIC_CODE, _PROJECTED_CODE, _VERTICAL_CODE = 1024, 2048, 3072, 4096
_PROJECTED_MODEL, _GEOGRAPHIC_MODEL, _USER_DEFINED = 1, 2, 32767


def _records(header: laspy.LasHeader) -> dict[int, bytes]:
    """Those about the system, by number. libLAS kept its WKT under its own name."""
    records = [*header.vlrs, *(header.evlrs or [])]
    return {
        record.record_id: bytes(record.record_data_bytes())
        for owner in ("liblas", _PROJECTION)
        for record in records
        if record.user_id == owner
    }


def _wkt(header: laspy.LasHeader) -> str:
    text = _records(header).get(_WKT, b"").decode(errors="replace").strip("\0 \r\n")
    return text if "[" in text else ""


def _keys(header: laspy.LasHeader) -> dict[int, int]:
    return geotiff_keys(_records(header).get(_KEY_DIRECTORY, b""))


def geographic_system(header: laspy.LasHeader) -> str | None:
    """The system's name, if its x and y are angles."""
    if wkt := _wkt(header):
        return geographic_name(wkt)
    keys = _keys(header)
    names_only_a_datum = _MODEL not in keys and _GEOGRAPHIC_CODE in keys and _PROJECTED_CODE not in keys
    if keys.get(_MODEL) == _GEOGRAPHIC_MODEL or names_only_a_datum:
        return f"EPSG:{keys.get(_GEOGRAPHIC_CODE, _USER_DEFINED)}"
    return None


def read_crs(header: laspy.LasHeader) -> Layout:
    """The system, in a form that other formats can carry."""
    keys, records = _keys(header), _records(header)
    if wkt := _wkt(header):
        scale = height_scale(wkt, keys)
        return Layout(crs=wkt) if scale == 1 else Layout(crs=wkt, height_scale=scale)
    if not keys:
        return Layout()
    layout = Layout(geokeys=",".join(base64.b64encode(records.get(id, b"")).decode() for id in _GEOTIFF_RECORDS))
    if 0 < keys.get(_PROJECTED_CODE, 0) < _USER_DEFINED:
        vertical = f"+{keys[_VERTICAL_CODE]}" if 0 < keys.get(_VERTICAL_CODE, 0) < _USER_DEFINED else ""
        layout["crs"] = f"EPSG:{keys[_PROJECTED_CODE]}{vertical}"
    return layout


def crs_records(layout: Layout) -> tuple[list[laspy.VLR], bool]:
    """The inverse of `read_crs`, and whether the records are GeoTIFF's, which only the older point formats allow."""
    crs = layout.get("crs", "")
    if geokeys := layout.get("geokeys"):
        with suppress(ValueError):  # They come from a comment, which anyone may have edited.
            contents = dict(zip(_GEOTIFF_RECORDS, map(base64.b64decode, geokeys.split(",")), strict=True))
            return [laspy.VLR(_PROJECTION, id, record_data=data) for id, data in contents.items() if data], True
    if (codes := re.fullmatch(r"(?i)EPSG:(\d{1,5})(?:\+(\d{1,5}))?", crs)) and int(codes[1]) < _USER_DEFINED:
        keys = {_MODEL: _PROJECTED_MODEL, _PROJECTED_CODE: int(codes[1])}
        if codes[2] and int(codes[2]) < _USER_DEFINED:
            keys[_VERTICAL_CODE] = int(codes[2])
        directory = np.array([(1, 1, 0, len(keys)), *((key, 0, 1, value) for key, value in keys.items())], "<u2")
        return [laspy.VLR(_PROJECTION, _KEY_DIRECTORY, record_data=directory.tobytes())], True
    return ([laspy.vlrs.known.WktCoordinateSystemVlr(crs)] if crs else []), False
