// A call is left to dispatch only if the class of its receiver is open.
class Shape { public virtual int Area() => 0; }
sealed class Square : Shape { public override int Area() => 1; }
interface ISized { int Size(); }
struct Dot : ISized { public int Size() => 0; }

static class Test
{
    static int Virtual(Shape shape) => shape.Area();
    static int Sealed(Square square) => square.Area();
    static int Interface(ISized sized) => sized.Size();
    static int OnStruct(Dot dot) => Constrained(dot);
    static int Constrained<T>(T sized) where T : ISized => sized.Size();
}

/* Expected:
@"Test.Virtual(Shape)" = fn(v0: ptr declared @Shape.type) -> i32
    slot0: ptr, hold
block0:
    store slot0, v0
    v1: bool = compare.eq v0, null  ; IL_0001
    check.null v1, @"Cilc.Helpers.ThrowNullReference()"  ; IL_0001
    v2: ptr = dispatch v0, @"Shape.Area().selector"  ; IL_0001
    v3: i32 = call v2(v0)  ; IL_0001
    return v3  ; IL_0006

@"Test.Sealed(Square)" = fn(v0: ptr declared @Square.type) -> i32
    slot0: ptr, hold
block0:
    store slot0, v0
    v1: bool = compare.eq v0, null  ; IL_0001
    check.null v1, @"Cilc.Helpers.ThrowNullReference()"  ; IL_0001
    v2: i32 = call @"Square.Area()"(v0)  ; IL_0001
    return v2  ; IL_0006

@"Test.Interface(ISized)" = fn(v0: ptr declared @ISized.type) -> i32
    slot0: ptr, hold
block0:
    store slot0, v0
    v1: bool = compare.eq v0, null  ; IL_0001
    check.null v1, @"Cilc.Helpers.ThrowNullReference()"  ; IL_0001
    v2: ptr = dispatch v0, @"ISized.Size().selector"  ; IL_0001
    v3: i32 = call v2(v0)  ; IL_0001
    return v3  ; IL_0006

@"Test.OnStruct(Dot)" = fn(v0: i8) -> i32
    slot0: 1 bytes, align 8, argument 0
block0:
    store slot0, v0
    v1: i8 = load slot0  ; IL_0001
    v2: i32 = call @"Test.Constrained<Dot>(Dot)"(v1)  ; IL_0001
    return v2  ; IL_0006

@"Test.Constrained<Dot>(Dot)" = fn(v0: i8) -> i32
    slot0: 1 bytes, align 8, argument 0
block0:
    store slot0, v0
    v1: i32 = call @"Dot.Size()"(slot0)  ; IL_0008
    return v1  ; IL_000d
*/
