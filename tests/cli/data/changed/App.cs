// Each case is a method of its own, since a type that does not load fails the whole method that names it.
using System;
using System.Collections.Generic;

#if INTRUDER
[assembly: System.Runtime.CompilerServices.IgnoresAccessChecksTo("Lib")]

namespace System.Runtime.CompilerServices
{
    class IgnoresAccessChecksToAttribute(string name) : Attribute { public string Name => name; }
}
#endif

class LacksInterfaceMethod : IGrows { public int Old() => 1; }
struct StructLacksMethod : IGrows { public int Old() => 1; }
class GenericLacksMethod<T> : IGrows { public int Old() => 1; }
abstract class AbstractLacksMethod : IGrows { public int Old() => 1; public static int Run() => 2; }
class SuppliesMethod : AbstractLacksMethod { public virtual int New() => 3; }
class UsesDefault : IGrowsWithDefault { }
class LacksStaticMethod : IGrowsStatic { }
class LacksAbstractMethod : Grows { public static int Run() => 1; }
class HeirOfBroken : LacksAbstractMethod { }
class ImplementsHidden : IHidden { }
class ImplementsGone : IShrinks { void IShrinks.Gone() { } }
class ImplementsPicky : IPicky { public void Take<T>() where T : class { } }
class ExtendsSealed : Sealed { }
class ExtendsInterface : BecomesInterface { }
class ImplementsClass : BecomesClass { }
class ExtendsHidden : Hidden { }
class ExtendsListOfHidden : List<Hidden> { }
class ExtendsBox : Box<string> { }
class OverridesFinal : Final { public override int Get() => 2; }
class OverridesWidened : Widened { protected override int Get() => 2; }
class OverridesNarrowed : Narrowed { public override int Get() => 2; }
class OverridesPicky : Picky { public override void Take<T>() { } }
class HasHiddenField { public Hidden Field; }
class HasBrokenField { public LacksAbstractMethod Field; }
class HasBrokenStruct { public StructLacksMethod Field; }
class HeirOfOuter : Outer { public static object Make() => new Protected(); }

// These are sound, though they come close to the rules.
interface IDefaults { int Get() => 1; static virtual int Make() => 2; }
interface IAbstractAgain : IDefaults { abstract int IDefaults.Get(); static abstract int IDefaults.Make(); }
class SuppliesAgain : IAbstractAgain { public int Get() => 3; public static int Make() => 4; }
interface IBounded<T> { int Take<U>() where U : T; }
abstract class Bounded<T> { public abstract object Take<U>() where U : T; }
class BoundedByString : Bounded<string> { public override string Take<U>() => "covariant"; }
class BoundedByInt : Bounded<int>, IBounded<int> { public override object Take<U>() => 5; int IBounded<int>.Take<U>() => 6; }
class BoundedByObject : Bounded<object> { public override object Take<U>() => 7; }
class BoundedByList<T> : Bounded<List<T>>, IBounded<IList<T>> { public override object Take<U>() => 8; int IBounded<IList<T>>.Take<U>() => 9; }
class BoundedByInterface : IBounded<IComparable> { public int Take<U>() where U : IComparable => 10; }
class ListOfOwn : List<ListOfOwn.Own.Inner> { public class Own { public struct Inner; } }

class Heir : Members
{
    public static int CallProtected() => Protected() + ProtectedOrInternal();
    public static int CallBoth() => ProtectedAndInternal();
    public class Nested { public static int Call() => Protected(); }
}

static class Program
{
    static void Show(string name, Func<object> run)
    {
        try { Console.WriteLine($"{name}: {run()}"); }
        catch (Exception error) { Console.WriteLine($"{name}: {error.GetType().Name}: {error.Message}"); }
    }

    static object Branches(bool isTaken)
    {
        Console.WriteLine("before the call");
        try { return isTaken ? Members.Internal() : 0; }
        catch (MethodAccessException) { return "caught in the same method"; }
    }

    static object Twice<T>() => Members.Generic<T>() + Members.Internal();
    static object MakeBox<T>() => new Box<T>();

    static void Main()
    {
        Show("interface method", () => new LacksInterfaceMethod());
        Show("of a struct", () => new StructLacksMethod().Old());
        Show("of a generic class", () => new GenericLacksMethod<int>());
        Show("of an abstract class", () => AbstractLacksMethod.Run());
        Show("supplied by an heir", () => new SuppliesMethod());
        Show("default method", () => new UsesDefault());
        Show("static method", () => new LacksStaticMethod());
        Show("abstract method", () => LacksAbstractMethod.Run());
        Show("heir", () => new HeirOfBroken());
        Show("type argument", () => new List<LacksAbstractMethod>());
        Show("hidden interface", () => new ImplementsHidden());
        Show("removed method", () => new ImplementsGone());
        Show("constrained implementation", () => new ImplementsPicky());
        Show("sealed base", () => new ExtendsSealed());
        Show("interface as base", () => new ExtendsInterface());
        Show("class as interface", () => new ImplementsClass());
        Show("hidden base", () => new ExtendsHidden());
        Show("hidden argument of base", () => new ExtendsListOfHidden());
        Show("constrained base", () => new ExtendsBox());
        Show("sealed override", () => new OverridesFinal());
        Show("widened", () => new OverridesWidened());
        Show("narrowed", () => new OverridesNarrowed().Call());
        Show("constrained override", () => new OverridesPicky());
        Show("hidden field type", () => new HasHiddenField().Field);
        Show("broken field type", () => new HasBrokenField());
        Show("broken struct field", () => new HasBrokenStruct());
        Show("now abstract", () => new Holder());

        Show("abstract again", () => new SuppliesAgain());
        Show("bounded", () => $"{new BoundedByString().Take<string>()} {new BoundedByInt().Take<int>()} {new BoundedByObject().Take<int?>()}");
        Show("bounded further", () => $"{new BoundedByList<int>().Take<List<int>>()} {new BoundedByInterface().Take<int>()} {new ListOfOwn()}");

        Show("type constraint", () => Box<string>.Count);
        Show("met", () => Box<int>.Count + Members.Constrained<string>());
        Show("through a parameter", () => MakeBox<int?>());
        Show("method constraint", () => Members.Constrained<int>());

        Show("field", () => new Members().Field);
        Show("store", () => Members.Static = 1);
        Show("constructor", () => new Members(1));
        Show("private", () => { long total = 0; return Members.Private(1, "", ref total, null); });
        Show("internal", () => Members.Internal());
        Show("protected", () => Members.Protected());
        Show("either", () => Members.ProtectedOrInternal());
        Show("from an heir", () => Heir.CallProtected() + Heir.Nested.Call());
        Show("both", () => Heir.CallBoth());
        Show("delegate", () => new Func<int>(Members.Internal)());
        Show("generic", () => Members.HiddenGeneric(1));
        Show("from a generic", () => Twice<int>());
        Show("not reached", () => Branches(false));
        Show("reached", () => Branches(true));

        Show("hidden method", () => { Hidden.Run(); return 1; });
        Show("hidden static", () => Hidden.Count);
        Show("hidden argument", () => Members.Generic<Hidden>());
        Show("hidden element", () => Members.Generic<Hidden[]>());
        Show("typeof", () => typeof(Hidden));
        Show("array", () => new Hidden[1]);
        Show("test", () => Members.MakeHidden() is Hidden);
        Show("cast", () => (Hidden)Members.MakeHidden());
        Show("private nested", () => typeof(Outer.Private[]));
        Show("protected nested", () => new Outer.Protected());
        Show("nested from an heir", () => HeirOfOuter.Make());
    }
}
