"""Signatures, help and the stub show every option, from its one declaration."""

import inspect
import pydoc
import runpy
from pathlib import Path

import pytest

from eigenmesh import core as em
from eigenmesh.core.geometry import samples
from eigenmesh.core.smoothing.options import SmoothOptions

FUNCTIONS = [name for name in em.__all__ if inspect.isfunction(getattr(em, name))]


@pytest.mark.parametrize("name", FUNCTIONS)
def test_every_parameter_is_named_and_typed(name):
    for parameter in inspect.signature(getattr(em, name)).parameters.values():
        assert parameter.kind != parameter.VAR_KEYWORD
        assert parameter.annotation is not parameter.empty


def test_signature_and_help_show_each_option():
    parameters, text = inspect.signature(em.smooth).parameters, pydoc.render_doc(em.smooth)
    for name, spec in SmoothOptions.specs().items():
        assert parameters[name].default == spec.default
        assert parameters[name].annotation is type(spec.default)
        assert f"{name}: {spec.help[:20]}" in text


def test_options_are_checked_however_they_are_given():
    surface = em.Surface(*samples.sphere(60))
    assert len(em.compute_spectrum(surface, 5).values) == len(em.compute_spectrum(surface=surface, count=5).values) == 5
    with pytest.raises(em.InputError, match="count must be at least"):
        em.compute_spectrum(surface, -1)
    with pytest.raises(em.InputError, match="unknown option 'cuont'"):
        em.compute_spectrum(surface, cuont=5)


def test_the_stub_is_current():
    script = runpy.run_path(str(Path(__file__).parents[2] / "scripts" / "write_stubs.py"))
    assert script["STUB"].read_text("utf-8") == script["write_stub"](), "run scripts/write_stubs.py"
