"""What a pickle names."""

import pickletools

import rosenblatt


def private_names(content):
    """The classes and functions of ours in a pickle that ``rosenblatt`` does not export.

    The pickle must be of protocol 2, where one GLOBAL holds both the module and the name.
    """
    public = {f"{getattr(rosenblatt, name).__module__} {name}" for name in rosenblatt.__all__}
    names = {name for code, name, _ in pickletools.genops(content) if code.name == "GLOBAL"}
    assert names & public
    return sorted(name for name in names - public if name.startswith("rosenblatt"))
