"""Passing a named tuple of many arrays between kernels as one pointer.

Numba passes a tuple as all its parts and counts references to each, which for a sampler's state costs
more than the work done on it, and makes compiling slow.
"""

from typing import Any, cast

from numba import types
from numba.core import cgutils
from numba.core.imputils import impl_ret_borrowed
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    infer_getattr,
    intrinsic,
    lower_getattr_generic,
    models,
    register_jitable,
    register_model,
)

from bfexplorer.compiled.compiler import Function


class ReferenceType(types.Type):
    def __init__(self, record: Any) -> None:
        self.record = record
        super().__init__(name=f"Reference({record})")

    def field(self, name: str) -> types.Type:
        """A field's type. A named tuple within is reached by reference too."""
        found = self.record[self.record.fields.index(name)]
        return ReferenceType(found) if isinstance(found, types.BaseNamedTuple) else found


@register_model(ReferenceType)
class _ReferenceModel(models.PrimitiveModel):
    def __init__(self, manager: Any, reference: ReferenceType) -> None:
        super().__init__(manager, reference, manager.lookup(reference.record).get_value_type().as_pointer())


@infer_getattr
class _Fields(AttributeTemplate):
    key = ReferenceType

    def generic_resolve(self, reference: ReferenceType, name: str) -> Any:  # type: ignore[override]
        return reference.field(name) if name in reference.record.fields else None


@lower_getattr_generic(ReferenceType)
def _read_field(context: Any, builder: Any, reference: ReferenceType, pointer: Any, name: str) -> Any:
    address = cgutils.gep_inbounds(builder, pointer, 0, reference.record.fields.index(name))
    if isinstance(reference.field(name), ReferenceType):
        return address
    return impl_ret_borrowed(context, builder, reference.field(name), builder.load(address))


def _by_reference(_: Any, record: Any) -> Any:
    return ReferenceType(record)(record), lambda _c, b, _s, values: cgutils.alloca_once_value(b, values[0])


# A named tuple that a kernel was given, as a pointer that holds until that kernel returns.
by_reference: Any = intrinsic(_by_reference)


def subroutine(function: Function) -> Function:
    """A function that only kernels call. It counts no references, and so cannot allocate arrays."""
    return cast(Function, register_jitable(error_model="numpy", fastmath={"contract"}, _nrt=False)(function))
