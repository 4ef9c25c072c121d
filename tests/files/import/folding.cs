// What is known at import folds, and the branch not taken is never read.
using System.Runtime.Intrinsics.X86;

static class Test
{
    static int OfInt() => Choose(1);
    static int OfLong() => Choose(1L);
    static int Choose<T>(T value) => typeof(T) == typeof(int) ? (int)(object)value : -1;
    static int Width() => Avx2.IsSupported ? 32 : Sse2.IsSupported ? 16 : 0;
}

/* Expected:
@"Test.OfInt()" = fn() -> i32
block0:
    v0: i32 = call @"Test.Choose<int>(int)"(1_i32)  ; IL_0001
    return v0  ; IL_0006

@"Test.OfLong()" = fn() -> i32
block0:
    v0: i32 = call @"Test.Choose<long>(long)"(1_i64)  ; IL_0002
    return v0  ; IL_0007

@"Test.Width()" = fn() -> i32
block0:
    return 16_i32  ; IL_0012

@"Test.Choose<int>(int)" = fn(v0: i32) -> i32
block0:
    return v0  ; IL_0028

@"Test.Choose<long>(long)" = fn(v0: i64) -> i32
block0:
    return -1_i32  ; IL_001c
*/
