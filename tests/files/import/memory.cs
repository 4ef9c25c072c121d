// Memory that another thread can reach is shared. Byrefs and pointers are tested for null.
class Fields { public long Plain; public volatile bool Flag; public object Reference; }

static unsafe class Test
{
    static long Field(Fields fields) => fields.Plain;
    static bool Volatile(Fields fields) => fields.Flag;
    static void Publish(Fields fields, object value) => fields.Reference = value;
    static int Byref(ref int value) => value;
    static int Pointer(int* value) => *value;
}

/* Expected:
@"Test.Field(Fields)" = fn(v0: ptr declared @Fields.type) -> i64
block0:
    v1: bool = compare.eq v0, null  ; IL_0001
    check.null v1, @"Cilc.Helpers.ThrowNullReference()"  ; IL_0001
    v2: ptr = offset v0, 16_i64  ; IL_0001
    v3: i64 = load.field(16).shared v2  ; IL_0001
    return v3  ; IL_0006

@"Test.Volatile(Fields)" = fn(v0: ptr declared @Fields.type) -> i8
block0:
    v1: bool = compare.eq v0, null  ; IL_0003
    check.null v1, @"Cilc.Helpers.ThrowNullReference()"  ; IL_0003
    v2: ptr = offset v0, 24_i64  ; IL_0003
    v3: i8 = load.field(24).shared.volatile v2  ; IL_0003
    v4: i32 = zero_extend v3  ; IL_0003
    v5: i8 = truncate v4  ; IL_0008
    return v5  ; IL_0008

@"Test.Publish(Fields,object)" = fn(v0: ptr declared @Fields.type, v1: ptr)
block0:
    v2: bool = compare.eq v0, null  ; IL_0002
    check.null v2, @"Cilc.Helpers.ThrowNullReference()"  ; IL_0002
    v3: ptr field_of @Fields.type = offset v0, 8_i64  ; IL_0002
    store.field(8).shared.reference v3, v1  ; IL_0002
    return  ; IL_0007

@"Test.Byref(ref int)" = fn(v0: ptr) -> i32
block0:
    v1: bool = compare.lt_un v0, 0x1000_ptr  ; IL_0001
    check.null v1, @"Cilc.Helpers.ThrowNullReference()"  ; IL_0001
    v2: i32 = load.shared v0  ; IL_0001
    return v2  ; IL_0002

@"Test.Pointer(int*)" = fn(v0: ptr) -> i32
block0:
    v1: bool = compare.lt_un v0, 0x1000_ptr  ; IL_0001
    check.null v1, @"Cilc.Helpers.ThrowNullReference()"  ; IL_0001
    v2: i32 = load.shared v0  ; IL_0001
    return v2  ; IL_0002
*/
