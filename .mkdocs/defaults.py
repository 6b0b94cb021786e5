"""Give the reference each parameter's default from its signature."""

import griffe


class DefaultsFromSignatures(griffe.Extension):
    """Griffe would take the first of a docstring's ``{"a", "b"}`` for the default."""

    def on_function(self, *, func: griffe.Function, **_: object) -> None:
        for section in func.docstring.parsed if func.docstring else ():
            if isinstance(section, griffe.DocstringSectionParameters):
                for entry in section.value:
                    entry.value = func.parameters[entry.name].default
