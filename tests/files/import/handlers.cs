// A filter is a function of its own. A method that catches is never inlined, and one with only a finally may be.
using System;

static class Outside { public static void Work() { } }

static class Test
{
    static void Finally() { try { Outside.Work(); } finally { Outside.Work(); } }
    static int Catch() { try { Outside.Work(); return 0; } catch (FormatException) { return 1; } }
    static void Filter(bool wanted) { try { Outside.Work(); } catch when (wanted) { } }
}

/* Expected:
@"Test.Finally()" = fn()
    slot0: ptr
    slot1: i32
block0:
    jump block3
block1 catches []:
    v0: ptr = caught_exception
    store slot0, v0
    store slot1, 0_i32
    jump block4
block2:
    v1: ptr = load slot0
    resume v1
block3 unwinds to block1:
    call @"Outside.Work()"()
    store slot1, 1_i32  ; IL_0005
    jump block4  ; IL_0005
block4:
    call @"Outside.Work()"()  ; IL_0007
    v2: i32 = load slot1  ; IL_000d
    switch v2, [block2], block5  ; IL_000d
block5:
    return  ; IL_000d

@"Test.Catch()" = fn() -> i32 inline(never)
    slot0: i32, local 0
    slot1: ptr
    slot2: 8 bytes, align 8
block0:
    store slot0, 0_i32
    jump block4
block1 catches [@System.FormatException.catch]:
    v0: ptr = caught_exception
    store slot1, v0
    v1: ptr = load slot1
    v2: ptr = is_instance.parents v1, @System.FormatException.type
    v3: bool = compare.ne v2, null
    branch v3, block3, block2
block2:
    v4: ptr = load slot1
    resume v4
block3:
    store slot0, 1_i32  ; IL_000b
    call c @cilc_end_catch(slot2) never_throws  ; IL_000c
    jump block5  ; IL_000c
block4 unwinds to block1:
    call @"Outside.Work()"()
    store slot0, 0_i32  ; IL_0006
    jump block5  ; IL_0007
block5:
    v5: i32 = load slot0  ; IL_000e
    return v5  ; IL_000f

@"Test.Filter(bool)" = fn(v0: i8) inline(never)
    slot0: 17 bytes, align 8
    slot1: ptr
    slot2: 8 bytes, align 8
block0:
    v1: ptr = offset slot0, 16_i64
    v2: i32 = zero_extend v0
    v3: i8 = truncate v2
    store v1, v3
    v4: ptr = load @cilc_filter_frames
    store slot0, v4
    store @cilc_filter_frames, slot0
    jump block4
block1 catches [@"Test.Filter(bool).filter0.catch"]:
    v5: ptr = caught_exception
    store slot1, v5
    v6: ptr = offset slot0, 8_i64
    v7: i32 = load v6
    v8: bool = compare.ne v7, 0_i32
    branch v8, block3, block2
block2:
    v9: ptr = load slot1
    v10: ptr = load slot0
    store @cilc_filter_frames, v10
    resume v9
block3:
    call c @cilc_end_catch(slot2) never_throws  ; IL_000f
    jump block5  ; IL_000f
block4 unwinds to block1:
    call @"Outside.Work()"()
    jump block5  ; IL_0005
block5:
    v11: ptr = load slot0  ; IL_0011
    store @cilc_filter_frames, v11  ; IL_0011
    return  ; IL_0011

@"Test.Filter(bool).filter0" = c fn(v0: ptr, v1: ptr) -> i32 cold
block0:
    v2: ptr = offset v1, 16_i64
    v3: i8 = load v2  ; IL_0008
    v4: i32 = zero_extend v3  ; IL_0008
    v5: bool = compare.gt_un v4, 0_i32  ; IL_000a
    v6: i32 = zero_extend v5  ; IL_000a
    v7: bool = compare.eq v6, 1_i32  ; IL_000c
    v8: i32 = zero_extend v7  ; IL_000c
    v9: ptr = offset v1, 8_i64  ; IL_000c
    store v9, v8  ; IL_000c
    return v8  ; IL_000c
*/
