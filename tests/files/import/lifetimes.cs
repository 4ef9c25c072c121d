// A new object is held in a slot, unless it could be the head of a chain that a loop makes longer.
class Plain { }
class Link { public Link Next; }

static class Test
{
    static void Held() => new Plain();

    static void Chain()
    {
        for (var last = new Link(); ; last = last.Next) { }
    }

    [System.Runtime.CompilerServices.MethodImpl(System.Runtime.CompilerServices.MethodImplOptions.AggressiveOptimization)]
    static void Optimized() => new Plain();
}

/* Expected:
@"Test.Held()" = fn()
    slot0: ptr, hold
block0:
    v0: ptr = new_object @Plain.type, size 16
    call @"Plain..ctor()"(v0)
    store slot0, v0
    return  ; IL_0006

@"Test.Chain()" = fn()
    slot0: ptr, local 0
block0:
    store slot0, null
    v0: ptr = new_object @Link.type, size 16
    call @"Link..ctor()"(v0)
    store slot0, v0  ; IL_0005
    jump block1  ; IL_0005
block1:
    v1: ptr = load slot0  ; IL_0006
    v2: bool = compare.eq v1, null  ; IL_0007
    check.null v2, @"Cilc.Helpers.ThrowNullReference()"  ; IL_0007
    v3: ptr field_of @Link.type = offset v1, 8_i64  ; IL_0007
    v4: ptr declared @Link.type = load.field(8).shared.reference v3  ; IL_0007
    store slot0, v4  ; IL_000c
    jump block1  ; IL_000d

@"Test.Optimized()" = fn()
block0:
    v0: ptr = new_object @Plain.type, size 16
    call @"Plain..ctor()"(v0)
    return  ; IL_0006
*/
