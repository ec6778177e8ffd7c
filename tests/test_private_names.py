"""Each function that uses a private name of a dependency, so that a new version that changes one fails here.

Those of PySpark need a session, and are tested in tests/cluster.
"""

import asyncio
import io
import pickle
import random
import tempfile
from importlib import import_module
from types import SimpleNamespace
from unittest.mock import AsyncMock

import cloudpickle
import msgspec
import numpy as np
import pytest
from fsspec import filesystem, get_filesystem_class

from engine._core.codec.flat_objects import _slot_names
from engine._core.pickles.randomness import _bit_generator_of, _generator_of_tempfile
from engine._core.pickles.struct_pickling import with_fields
from engine.runtime.workers.script_state import _is_loaded
from engine.storage.store import _get_from_s3, _options_in_url, _path_in


def test_fsspec_gives_its_path_for_a_url():
    assert _path_in(filesystem("memory"), "memory://folder/a.txt") == "/folder/a.txt"


def test_fsspec_finds_the_host_and_the_login_in_a_url():
    options = _options_in_url(get_filesystem_class("ftp"), "ftp://me:p%40ss@127.0.0.1:2121")
    assert options == {"host": "127.0.0.1", "port": 2121, "username": "me", "password": "p@ss"}


def test_s3fs_gives_a_range_with_its_etag():
    fs = pytest.importorskip("s3fs").S3FileSystem(anon=True, asynchronous=True, skip_instance_cache=True)
    body = SimpleNamespace(read=AsyncMock(return_value=b"cde"), close=lambda: None)
    get_object = AsyncMock(return_value={"Body": body, "ETag": '"v1"'})
    get_object.__name__ = "get_object"
    # The client is a mock, so nothing is sent.
    fs.set_session, fs.get_s3 = AsyncMock(), AsyncMock(return_value=SimpleNamespace(get_object=get_object))
    fs._get_s3_method_kwargs = lambda method, **options: options
    assert asyncio.run(_get_from_s3(fs, "bucket/key", 2, 5)) == (b"cde", "v1")
    get_object.assert_awaited_once_with(Bucket="bucket", Key="key", Range="bytes=2-4")


def test_copyreg_lists_inherited_and_mangled_slots():
    class Base:
        __slots__ = ("a",)

    class Point(Base):
        __slots__ = ("__b", "__weakref__")

    assert sorted(_slot_names(Point)) == ["_Point__b", "a"]


def test_cloudpickle_reduces_a_class_to_the_shape_that_struct_pickling_changes():
    class Sale(msgspec.Struct):
        cents: int = 5

    reduced = with_fields(Sale, cloudpickle.Pickler(io.BytesIO(), pickle.HIGHEST_PROTOCOL).reducer_override(Sale))
    _, (maker, name, bases, namespace, *_), *_ = reduced
    assert msgspec.to_builtins(maker(name, bases, namespace)()) == {"cents": 5}


def test_numpy_shows_the_bit_generator_of_a_random_state():
    bits = np.random.PCG64(1)
    assert _bit_generator_of(np.random.RandomState(bits)) is bits


def test_tempfile_shows_its_generator(tmp_path):
    tempfile.mkdtemp(dir=tmp_path)
    assert isinstance(_generator_of_tempfile(), random.Random)


def test_importlib_tells_that_a_module_is_half_imported(tmp_path, monkeypatch):
    (tmp_path / "half_imported.py").write_text(
        "from engine.runtime.workers.script_state import _is_loaded, _Setting\n"
        "setting = _Setting(__name__, None, None)\n"
        "was_loaded = _is_loaded(setting)\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    module = import_module("half_imported")
    assert (module.was_loaded, _is_loaded(module.setting)) == (False, True)
