import pytest

from surgphase.video import workers
from surgphase.video.decoders import nvdec, selection
from tests.support.fake_nvdec import FakeLibrary


def clear_decoder_caches():
    nvdec.SESSION_POOL.clear()
    nvdec.get_nvdec_unavailability.cache_clear()
    selection.select_decoders.cache_clear()
    selection._LOGGED_MESSAGES.clear()


@pytest.fixture
def reset_selection(monkeypatch, caplog):
    """Forget earlier selections and log lines, and let NVDEC take files of any length."""
    monkeypatch.setattr(selection, "MIN_NVDEC_FRAME_COUNT", 0)
    caplog.set_level("INFO", "surgphase")
    clear_decoder_caches()
    yield
    clear_decoder_caches()


@pytest.fixture
def fake_nvdec(monkeypatch, reset_selection):
    library = FakeLibrary()
    monkeypatch.setattr(nvdec, "_import_library", lambda: library)
    for module in (nvdec, workers):
        monkeypatch.setattr(module, "is_nvdec_installed", lambda: True)
    return library
