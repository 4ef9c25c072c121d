// A check or a mask appears only where the operands need it.
static class Test
{
    static int Divide(int a, int b) => a / b;
    static int DivideByConstant(int a) => a / 3;
    static int Shift(int a, int count) => a << count;
    static int CheckedAdd(int a, int b) => checked(a + b);
    static byte CheckedNarrow(long a) => checked((byte)a);
    static uint Rotate(uint a, int count) => System.Numerics.BitOperations.RotateLeft(a, count);
}

/* Expected:
@"Test.Divide(int,int)" = fn(v0: i32, v1: i32) -> i32
block0:
    v2: bool = compare.eq v1, 0_i32  ; IL_0002
    check.divide_by_zero v2, @"Cilc.Helpers.ThrowDivideByZero()"  ; IL_0002
    v3: bool = compare.eq v1, -1_i32  ; IL_0002
    v4: bool = compare.eq v0, -2147483648_i32  ; IL_0002
    v5: bool = and v4, v3  ; IL_0002
    check.overflow v5, @"Cilc.Helpers.ThrowOverflow()"  ; IL_0002
    v6: i32 = div v0, v1  ; IL_0002
    return v6  ; IL_0003

@"Test.DivideByConstant(int)" = fn(v0: i32) -> i32
block0:
    v1: i32 = div v0, 3_i32  ; IL_0002
    return v1  ; IL_0003

@"Test.Shift(int,int)" = fn(v0: i32, v1: i32) -> i32
block0:
    v2: i32 = and v1, 31_i32  ; IL_0004
    v3: i32 = and v2, 31_i32  ; IL_0005
    v4: i32 = shift_left v0, v3  ; IL_0005
    return v4  ; IL_0006

@"Test.CheckedAdd(int,int)" = fn(v0: i32, v1: i32) -> i32
block0:
    v2: i32, v3: bool = overflowing.add v0, v1  ; IL_0002
    check.overflow v3, @"Cilc.Helpers.ThrowOverflow()"  ; IL_0002
    return v2  ; IL_0003

@"Test.CheckedNarrow(long)" = fn(v0: i64) -> i8
block0:
    v1: bool = compare.lt v0, 0_i64  ; IL_0001
    v2: bool = compare.gt v0, 255_i64  ; IL_0001
    v3: bool = or v1, v2  ; IL_0001
    check.overflow v3, @"Cilc.Helpers.ThrowOverflow()"  ; IL_0001
    v4: i8 = truncate v0  ; IL_0001
    v5: i32 = zero_extend v4  ; IL_0001
    v6: i8 = truncate v5  ; IL_0002
    return v6  ; IL_0002

@"Test.Rotate(uint,int)" = fn(v0: i32, v1: i32) -> i32
block0:
    v2: i32 = rotate_left v0, v1  ; IL_0002
    return v2  ; IL_0007
*/
