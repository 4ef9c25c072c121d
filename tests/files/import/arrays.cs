// A store of a reference checks the array's type, unless no other array type could stand in.
static class Test
{
    static int First(int[] numbers) => numbers[0];
    static void StoreObject(object[] items, object item) => items[0] = item;
    static void StoreString(string[] items, string item) => items[0] = item;
}

/* Expected:
@"Test.First(int[])" = fn(v0: ptr declared @"int[].type") -> i32
block0:
    v1: bool = compare.eq v0, null  ; IL_0002
    check.null v1, @"Cilc.Helpers.ThrowNullReference()"  ; IL_0002
    v2: ptr = offset v0, 8_i64  ; IL_0002
    v3: i32 = load.length v2  ; IL_0002
    v4: bool = compare.ge_un 0_i32, v3  ; IL_0002
    check.bounds v4, @"Cilc.Helpers.ThrowIndexOutOfRange()"  ; IL_0002
    v5: ptr = offset v0, 16_i64  ; IL_0002
    v6: i32 = load.element(i32).shared v5  ; IL_0002
    return v6  ; IL_0003

@"Test.StoreObject(object[],object)" = fn(v0: ptr declared @"object[].type", v1: ptr)
    slot0: ptr, hold
    slot1: ptr, hold
block0:
    store slot0, v0
    store slot1, v1
    v2: bool = compare.eq v0, null  ; IL_0003
    check.null v2, @"Cilc.Helpers.ThrowNullReference()"  ; IL_0003
    v3: ptr = offset v0, 8_i64  ; IL_0003
    v4: i32 = load.length v3  ; IL_0003
    v5: bool = compare.ge_un 0_i32, v4  ; IL_0003
    check.bounds v5, @"Cilc.Helpers.ThrowIndexOutOfRange()"  ; IL_0003
    v6: ptr = offset v0, 16_i64  ; IL_0003
    v7: ptr = load.type_word v0  ; IL_0003
    v8: bool = compare.ne v7, @"object[].type"  ; IL_0003
    branch v8, block1, block2, likely false  ; IL_0003
block1:
    call @"Cilc.Helpers.CheckArrayStore(System.Array,object)"(v0, v1)  ; IL_0003
    jump block2  ; IL_0003
block2:
    store.element(ptr).shared.reference v6, v1  ; IL_0003
    return  ; IL_0004

@"Test.StoreString(string[],string)" = fn(v0: ptr declared @"string[].type", v1: ptr declared @string.type)
block0:
    v2: bool = compare.eq v0, null  ; IL_0003
    check.null v2, @"Cilc.Helpers.ThrowNullReference()"  ; IL_0003
    v3: ptr = offset v0, 8_i64  ; IL_0003
    v4: i32 = load.length v3  ; IL_0003
    v5: bool = compare.ge_un 0_i32, v4  ; IL_0003
    check.bounds v5, @"Cilc.Helpers.ThrowIndexOutOfRange()"  ; IL_0003
    v6: ptr = offset v0, 16_i64  ; IL_0003
    store.element(ptr).shared.reference v6, v1  ; IL_0003
    return  ; IL_0004
*/
