"""Layers and packages into the staging folder, with all that they name."""

import glob
import os
import re
import zipfile
from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from uuid import uuid4
from xml.etree import ElementTree

from pxr import Ar, Sdf, Tf, Usd, UsdUtils

from ....core.errors import InputError
from ....core.formats.atomic import Staging, place_of
from ....core.formats.catalog import USD_SUFFIXES, suffix_of
from ....core.formats.sidecars import relative_name
from .meshes import all_prims, points_spec

_TEXT_MAGIC = b"#usda"
_OPENING_COMMENTS = re.compile(rb"(?:\s*#[^\n]*\n)*")
_STRING_OR_COMMENT = re.compile(rb'""".*?"""|"(?:\\.|[^"\n])*"|\'[^\'\n]*\'|@[^@\n]*@|(#)', re.DOTALL)


def file_of(layer: Sdf.Layer) -> Path:
    """A layer's file, or the package that holds it."""
    return Path(Ar.SplitPackageRelativePathOuter(layer.realPath)[0])


class Packager:
    """`edited` holds the layers that have changed in memory. `scratch` is an empty folder."""

    def __init__(self, staging: Staging, root: Path, edited: Mapping[str, Sdf.Layer], scratch: Path) -> None:
        self._staging, self._root, self._edited, self._scratch = staging, root, edited, scratch
        self._places = {root: staging.destination}
        """Where each file that was met is to be found afterwards."""
        self.notes: list[str] = []

    def stage(self) -> None:
        """Stage the root in the form that the destination's suffix names."""
        staging, suffix = self._staging, suffix_of(self._staging.destination)
        if (suffix == ".usdz") == (suffix_of(self._root) == ".usdz"):
            staging.path.write_bytes(self._content(self._root, staging.destination))
        elif suffix == ".usdz":
            folder = self._new_folder()
            inner = Staging(folder, self._new_folder() / f"{staging.destination.stem}.usdc", scope=staging.scope)
            self._delegate(inner, self._root, self._edited)
            _zip(staging.path, folder, [inner.path.name, *inner.names])
        else:
            folder = self._new_folder()
            names = self._unzip(self._root, folder)
            staging.scope = staging.scope.including(folder)
            self._delegate(staging, folder / names[0], {})

    def _delegate(self, staging: Staging, root: Path, edited: Mapping[str, Sdf.Layer]) -> None:
        packager = Packager(staging, root, edited, self._new_folder())
        packager.stage()
        self.notes += packager.notes
        self._staging.withheld = [*self._staging.withheld, *staging.withheld]

    def _new_folder(self) -> Path:
        folder = self._scratch / uuid4().hex[:8]
        folder.mkdir()
        return folder

    def _content(self, path: Path, place: Path) -> bytes:
        """The bytes of a file that is to lie at `place`. They are the file's own unless something has to change."""
        if suffix_of(path) == ".usdz":
            if not any(file_of(layer).samefile(path) for layer in self._edited.values()):
                return path.read_bytes()
            folder, package = self._new_folder(), self._new_folder() / "package.usdz"
            _zip(package, folder, self._unzip(path, folder))
            return package.read_bytes()
        if suffix_of(path) == ".mtlx":
            self._carry_material_textures(path, place)
        layer = _open(path)
        if layer is None:
            return path.read_bytes()
        copy, renames = _copy_of(layer), []

        def relink(name: str) -> str:
            new_name = self._relink(name, path.parent, place.parent)
            renames.append(new_name != name)
            return new_name

        UsdUtils.ModifyAssetPaths(copy, relink, keepEmptyPathsInArrays=True)
        if layer.identifier in self._edited or any(renames) or suffix_of(place) != suffix_of(path):
            return self._export(copy, path.read_bytes(), place.name)
        return path.read_bytes()

    def _export(self, layer: Sdf.Layer, original: bytes, name: str) -> bytes:
        """A .usd file stays text or binary. Text keeps the comments at its top, which `pxr` does not read."""
        was_text = original.startswith(_TEXT_MAGIC)
        is_text = suffix_of(name) == ".usda" or (suffix_of(name) == ".usd" and was_text)
        opening = _OPENING_COMMENTS.findall(original)[0] if was_text and is_text else b""
        if was_text and any(_STRING_OR_COMMENT.findall(original, len(opening) or len(_TEXT_MAGIC))):
            self.notes.append(f"Left out of the output: the comments within {name}.")
        if is_text:
            content: bytes = layer.ExportToString().encode()
            return opening + content.partition(b"\n")[2] if opening else content
        path = self._new_folder() / "layer.usdc"
        try:
            layer.Export(str(path))
        except Tf.ErrorException as error:
            raise InputError(f"{self._staging.destination} cannot be written: {last_line(error)}") from error
        return path.read_bytes()

    def _unzip(self, package: Path, folder: Path) -> list[str]:
        """Unpack a package with its edits. Returns the names in order, so that the root layer is the first."""
        with zipfile.ZipFile(package) as archive:
            if any(entry.compress_type != zipfile.ZIP_STORED for entry in archive.infolist()):
                raise InputError(f"{package.name} is compressed, which USDZ does not allow")
            entries = [entry.filename for entry in archive.infolist() if not entry.is_dir()]
            paths = {entry: Path(archive.extract(entry, folder)) for entry in entries}
        for layer in self._edited.values():
            if file_of(layer).samefile(package):
                entry = Ar.SplitPackageRelativePathOuter(layer.realPath)[1] or entries[0]
                if entry not in paths or suffix_of(entry) == ".usdz":
                    raise InputError(f"{package.name} has its meshes in a package of their own; unpack it first")
                paths[entry].write_bytes(self._export(_copy_of(layer), paths[entry].read_bytes(), entry))
        return [path.relative_to(folder).as_posix() for path in paths.values()]

    def _relink(self, name: str, folder: Path, new_folder: Path) -> str:
        """Bring along what a layer in `folder` names, and return its name for that layer in `new_folder`."""
        outer, inner = Ar.SplitPackageRelativePathOuter(name)
        path = Path(os.path.normpath(folder / outer))
        pattern = glob.escape(path.name).replace("<UDIM>", "[0-9]" * 4)
        files = [file for file in sorted(path.parent.glob(pattern)) if file.is_file()] if outer and pattern else []
        if not files:
            return name
        places = [self._carry(file) for file in files]
        place = places[0].with_name(path.name) if "<UDIM>" in path.name else places[0]
        if "<UDIM>" in path.name and [place.name for place in places] != [file.name for file in files]:
            place = path  # Other tiles have these names in the output's folder.
        if place == Path(os.path.normpath(new_folder / outer)):
            return name
        new_name = relative_name(place, new_folder)
        new_name = new_name if new_name.startswith("../") or Path(new_name).is_absolute() else f"./{new_name}"
        return Ar.JoinPackageRelativePath(new_name, inner) if inner else new_name

    def _carry(self, path: Path) -> Path:
        """Stage a file if it must be, and return where it is to be found."""
        if path in self._places:
            return self._places[path]
        staging = self._staging
        output = staging.scope.output_of(path)
        if output and suffix_of(output) in USD_SUFFIXES and _holds_meshes(path):
            self._places[path] = output
        elif not staging.scope.allows(path):
            staging.withheld.append(path)
            self._places[path] = path
        else:
            name = place_of(path, self._root.parent)
            self._places[path] = staging.destination.parent / name  # For a layer that comes round to itself.
            self._places[path] = staging.destination.parent / staging.add(name, self._content(path, self._places[path]))
        return self._places[path]

    def _carry_material_textures(self, path: Path, place: Path) -> None:
        try:
            waiting = [(ElementTree.parse(path).getroot(), "")]
        except ElementTree.ParseError:
            return
        while waiting:
            element, prefix = waiting.pop()
            prefix = element.get("fileprefix", prefix)
            waiting += [(child, prefix) for child in element]
            if element.get("type") == "filename":
                self._relink(prefix + element.get("value", ""), path.parent, place.parent)


def last_line(error: Exception) -> str:
    """What `pxr` has to say, without the place in its source."""
    return str(error).strip().rpartition(" : ")[2].strip("' \n")


def _open(path: Path) -> Sdf.Layer | None:
    try:
        return Sdf.Layer.FindOrOpen(str(path)) if suffix_of(path) in USD_SUFFIXES else None
    except Tf.ErrorException:
        return None


def _copy_of(layer: Sdf.Layer) -> Sdf.Layer:
    copy = Sdf.Layer.CreateAnonymous(".usda")
    copy.TransferContent(layer)
    return copy


def _holds_meshes(path: Path) -> bool:
    """An input without any gets no output of its own."""
    layer = _open(path)
    stage = layer and Usd.Stage.Open(layer)
    return bool(stage) and any(points_spec(prim) for prim in all_prims(stage))


def _zip(package: Path, folder: Path, names: list[str]) -> None:
    """USDZ aligns each file's data, which Python's `zipfile` does not."""
    writer = (getattr(Sdf, "ZipFileWriter", None) or Usd.ZipFileWriter).CreateNew(str(package))
    try:
        for name in names:
            writer.AddFile(str(folder / name), str(PurePosixPath(name)))
        writer.Save()
    except Tf.ErrorException as error:
        raise OSError(last_line(error)) from error
    if not zipfile.is_zipfile(package):
        raise OSError("the package is incomplete")
