import base64
import itertools
import json
import random
import struct

import numpy as np
import pytest

import naslib_core as nas
import release_files as files
from naslib_benchmarks import nasbench101
from naslib_benchmarks.pinned import sha256_of
from naslib_benchmarks.tfrecord import fields, masked_crcs
from naslib_core.benchmark import Query
from naslib_core.data import Download
from naslib_core.errors import InputError

pytestmark = pytest.mark.usefixtures("empty_cache")


@pytest.fixture(scope="module")
def cells(real_data):
    return list(itertools.islice(files.reference_rows(real_data, "nasbench101_30k"), 1_500))


def imported(path):
    files.import_release("nasbench101", path)
    return nas.get_benchmark("nasbench101/cifar10")


def bit_by_bit(message):
    crc = 0xFFFFFFFF
    for byte in message:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ (0x82F63B78 if crc & 1 else 0)
    return crc ^ 0xFFFFFFFF


def test_checksums_equal_the_definition_at_every_length():
    assert bit_by_bit(b"123456789") == 0xE3069283
    messages = [random.Random(n).randbytes(n) for n in (*range(40), 401, 16_384)]
    masked = [((c >> 15 | c << 17) + 0xA282EAD8) % 2**32 for c in map(bit_by_bit, messages)]
    assert masked_crcs(messages).tolist() == masked


def test_unknown_fields_are_stepped_over_and_cut_ones_refused():
    message = b"\xa8\x06\x96\x01" + b"\x3d1234" + struct.pack("<Bd", 0x21, 0.5) + b"\x32\x02hi"
    assert fields(message) == {808: 150, 0x3D: b"1234", 0x21: 0.5, 0x32: b"hi"}
    for cut in (-1, -6):
        with pytest.raises(InputError, match="not a protocol buffer"):
            fields(message[:cut])


def test_every_training_of_a_real_tfrecord_is_read(real_data):
    path = real_data / "samples" / "energy_4V9E.tfrecord"
    table = imported(path)
    space = table.space.unrestricted
    by_hash = {space.official_hash(cell): cell for cell in table.space.architectures()}
    content, seen = path.read_bytes(), {}
    while content:
        (length,) = struct.unpack_from("<Q", content)
        key, epochs, _, _, encoded = json.loads(content[12 : 12 + length])
        content = content[16 + length :]
        metrics = base64.b64decode(encoded)
        last = metrics.rindex(struct.pack("<Bd", 9, epochs) + b"\x11")
        _, seconds, _, valid, test = struct.unpack_from("<" + "xd" * 5, metrics, last)
        draw = seen[key, epochs] = seen.get((key, epochs), -1) + 1
        query = Query(by_hash[key], epochs, epochs, draw)
        outcome = table.train(query)
        assert (*outcome[:3], table.test_model(query, outcome)) == (valid, seconds, draw, test)
    assert (len(by_hash), len(seen), set(seen.values())) == (91, 91 * 4, {2})
    assert table.card.edition == "unofficial, partial (91 of 423,624 architectures)"


def test_real_values_come_back_from_the_documented_layout(cells, tmp_path):
    table = imported(files.write_nasbench101(tmp_path / "full.tfrecord", cells))
    space = table.space.unrestricted
    by_hash = {cell["hash"]: cell for cell in cells}
    rows = [by_hash.pop(space.official_hash(cell)) for cell in table.space.architectures()]
    assert not by_hash
    for column, ours in {
        **{f"valid_acc_{n}": table.recordings[n].mean_valid for n in (4, 12, 36, 108)},
        "test_acc_mean_108": table.final.mean_test,
        "train_time_108_s": table.final.mean_seconds,
        "params": table.columns["parameters"],
    }.items():
        assert ours.tolist() == [float(row[column]) for row in rows], column
    first = space.parse(
        "01 04 05 12 23 26 35 45 56 | input conv3x3-bn-relu maxpool3x3 conv3x3-bn-relu "
        "conv3x3-bn-relu conv1x1-bn-relu output"
    )
    assert table.score(first).test == 0.9206063151359558
    assert table.measurer()(first) == {"parameters": 8_555_530}

    for number in (1, 2, 3):
        part = nas.get_benchmark(f"nasbench1shot1/{number}")
        subspace = part.space.unrestricted
        inside = [cell for cell in table.space.architectures() if subspace.from_nasbench101(cell)]
        assert 0 < part.space.size == len(inside)
        assert table.name in part.lineage
        for cell in part.space.architectures():
            assert subspace.canonical(cell) == cell
            assert part.score(cell) == table.score(subspace.to_nasbench101(cell))


def test_trainings_keep_the_order_of_the_file_however_they_are_interleaved(cells, tmp_path):
    order = [(0, 0.3), (1, 0.5), (0, 0.1), (1, 0.6), (0, 0.2)]
    trainings = [files.Training(cells[i], 108, valid, 0.9, 10.0) for i, valid in order]
    path = files.write_tfrecord(tmp_path / "x", map(files.nasbench101_payload, trainings))
    final = imported(path).final
    by_count = final.valid[np.argsort(final.count), :, 0]
    np.testing.assert_array_equal(by_count, [[0.5, 0.6, np.nan], [0.3, 0.1, 0.2]])


def test_the_short_release_does_not_replace_the_full_one(cells, tmp_path):
    short = files.write_nasbench101(tmp_path / "short", cells[:9], [108])
    first = imported(short).fingerprint
    full = imported(files.write_nasbench101(tmp_path / "full", cells[:9])).fingerprint
    assert full != first
    with pytest.raises(InputError, match=r"4, 12, 36, 108 epochs.* nothing was changed"):
        imported(short)


def test_fetch_takes_the_pinned_file_from_a_mirror(cells, tmp_path, monkeypatch, naslib):
    monkeypatch.setenv("NASLIB_MIRROR", str(tmp_path))
    url = nasbench101.ONLY_108.url
    path = tmp_path / url.removeprefix("https://")
    path.parent.mkdir(parents=True)
    files.write_nasbench101(path, cells[:9], [108])
    assert "4c39c3936e36a85269881d65" in naslib("data", "fetch", "nasbench101").err
    monkeypatch.setattr(nasbench101, "ONLY_108", Download(url, sha256_of(path)))
    assert "official, 108 epochs" in naslib("data", "fetch", "nasbench101").out
    with pytest.raises(InputError, match=r"official;.* by .*unofficial;"):
        imported(files.write_nasbench101(tmp_path / "other", cells[:20]))


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda content: content[:-1], "cut short in record 36"),
        (lambda content: content[:-100], "cut short in record 36"),
        (lambda content: content + b"abc", "cut short in record 37"),
        (lambda content: content + bytes(99), "record 37 has a bad header"),
        (lambda content: content.replace(b", 36,", b", 12,", 1), "record 3 differs from its check"),
        (lambda content: b"<html>Quota exceeded</html>", "no TFRecord"),
        (lambda content: b"", "no training of 108 epochs"),
    ],
)
def test_a_spoilt_file_is_refused_with_the_reason(cells, tmp_path, empty_cache, spoil, reason):
    path = files.write_nasbench101(tmp_path / "x.tfrecord", cells[:9])
    path.write_bytes(spoil(path.read_bytes()))
    with pytest.raises(InputError, match=f"{reason}.* Expected .*nasbench_only108"):
        imported(path)
    assert not empty_cache.exists()


def test_other_tfrecords_are_refused(cells, tmp_path):
    with pytest.raises(InputError, match="not lists of five items"):
        imported(files.write_tfrecord(tmp_path / "examples", [b"\n\x90\x01\n\x10label"]))
    with pytest.raises(InputError, match="not the hash of the cell"):
        imported(files.write_nasbench101(tmp_path / "x", [cells[0] | {"hash": cells[1]["hash"]}]))
