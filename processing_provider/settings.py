"""The device setting on Processing's options page."""

from importlib import import_module
from types import ModuleType

from .resources import plugin_icon, tr

DEVICE = "GEODEMO_DEVICE"
DEVICES = (
    (tr("Automatic: a GPU for large layers, if one works"), "auto"),
    (tr("CPU only"), "cpu"),
    (tr("GPU (CUDA)"), "cuda"),
)


def _config() -> ModuleType | None:
    """Processing's settings module, or None where its Python plugin is not on the path."""
    try:
        return import_module("processing.core.ProcessingConfig")
    except ImportError:
        return None


def add_settings(group: str) -> None:
    if config := _config():
        labels, kind = [label for label, _ in DEVICES], config.Setting.SELECTION
        setting = config.Setting(
            group, DEVICE, tr("Device"), labels[0], valuetype=kind, options=labels
        )
        config.ProcessingConfig.settingIcons[group] = plugin_icon()
        config.ProcessingConfig.addSetting(setting)
        setting.read()


def remove_settings() -> None:
    if (config := _config()) and DEVICE in config.ProcessingConfig.settings:
        config.ProcessingConfig.removeSetting(DEVICE)


def chosen_backend() -> str:
    """Return the back end that the device setting asks for."""
    config = _config()
    return DEVICES[(config and config.ProcessingConfig.getSetting(DEVICE)) or 0][1]
