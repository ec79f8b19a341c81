"""For the API reference: settings reach a docstring at import, so the source does not have them."""

import inspect
import pkgutil

import griffe


class RuntimeDocstrings(griffe.Extension):
    def on_instance(self, *, obj: griffe.Object, **_: object) -> None:
        decorators = [str(decorator.value) for decorator in getattr(obj, "decorators", ())]
        if obj.docstring and any(
            name.startswith(("documenting", "taking_rules")) for name in decorators
        ):
            obj.docstring.value = inspect.getdoc(pkgutil.resolve_name(obj.path)) or ""

    def on_attribute_instance(self, *, attr: griffe.Attribute, **_: object) -> None:
        if attr.path.startswith("rir_plugin.solvers.settings.") and attr.parent.is_class:
            default = getattr(pkgutil.resolve_name(attr.parent.path), attr.name, None)
            attr.value = getattr(default, "__name__", repr(default))
