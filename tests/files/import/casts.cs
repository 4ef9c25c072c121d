// A type test calls the runtime only if one comparison cannot answer it.
class Open { }
sealed class Closed { }

static class Test
{
    static bool IsOpen(object value) => value is Open;
    static bool IsClosed(object value) => value is Closed;
    static int Unbox(object value) => (int)value;
}

/* Expected:
@"Test.IsOpen(object)" = fn(v0: ptr) -> i8
block0:
    v1: ptr = is_instance.parents v0, @Open.type  ; IL_0001
    v2: bool = compare.ne v1, null  ; IL_0007
    v3: i32 = zero_extend v2  ; IL_0007
    v4: i8 = truncate v3  ; IL_0009
    return v4  ; IL_0009

@"Test.IsClosed(object)" = fn(v0: ptr) -> i8
    slot0: ptr
block0:
    v1: bool = compare.ne v0, null  ; IL_0001
    store slot0, null  ; IL_0001
    branch v1, block1, block2  ; IL_0001
block1:
    v2: ptr = load.type_word v0  ; IL_0001
    v3: bool = compare.eq v2, @Closed.type  ; IL_0001
    v4: ptr = select v3, v0, null  ; IL_0001
    store slot0, v4  ; IL_0001
    jump block2  ; IL_0001
block2:
    v5: ptr = load slot0  ; IL_0001
    v6: bool = compare.ne v5, null  ; IL_0007
    v7: i32 = zero_extend v6  ; IL_0007
    v8: i8 = truncate v7  ; IL_0009
    return v8  ; IL_0009

@"Test.Unbox(object)" = fn(v0: ptr) -> i32
    slot0: ptr, hold
block0:
    store slot0, v0
    v1: bool = compare.eq v0, null  ; IL_0001
    check.null v1, @"Cilc.Helpers.ThrowNullReference()"  ; IL_0001
    v2: ptr = load.type_word v0  ; IL_0001
    v3: bool = compare.ne v2, @int.type  ; IL_0001
    branch v3, block1, block2, likely false  ; IL_0001
block1:
    call @"Cilc.Helpers.CheckUnbox(System.Runtime.CompilerServices.MethodTable*,object)"(@int.type, v0)  ; IL_0001
    jump block2  ; IL_0001
block2:
    v4: ptr = offset v0, 8_i64  ; IL_0001
    v5: i32 = load.shared v4  ; IL_0001
    return v5  ; IL_0006
*/
