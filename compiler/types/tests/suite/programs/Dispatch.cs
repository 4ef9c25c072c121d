// Hierarchies that take each path through virtual and interface dispatch. Every method records that it ran.
using System;
using System.Diagnostics;
using System.Linq;
using System.Reflection;
using static Dispatch.Trace;

namespace Dispatch;

static class Trace
{
    public static MethodBase Last;

    // The outermost method is the one dispatched to: it may be a stub that the C# compiler added.
    public static void Ran() =>
        Last = new StackTrace().GetFrames().Select(frame => frame.GetMethod()).Last(method => method.DeclaringType?.Namespace == "Dispatch");

    public static T Ran<T>() { Ran(); return default; }
}

interface IReceiver;

// Hiding, re-implementation and covariant returns.
interface IRun { void Run(); void Walk(); }
class Root : IReceiver, IRun { public virtual void Run() => Ran(); void IRun.Walk() => Ran(); public virtual Root Copy() => Ran<Root>(); }
class Overrides : Root { public override void Run() => Ran(); public override Overrides Copy() => Ran<Overrides>(); }
class Hides : Overrides { public new virtual void Run() => Ran(); public virtual void Walk() => Ran(); public override Overrides Copy() => Ran<Overrides>(); }
class OverridesHider : Hides { public override void Run() => Ran(); public override OverridesHider Copy() => Ran<OverridesHider>(); }
class ListsAgain : OverridesHider, IRun;
class Explicit : ListsAgain, IRun { void IRun.Run() => Ran(); public override void Walk() => Ran(); }
class Unaware : IReceiver { public virtual void Run() => Ran(); public void Walk() => Ran(); }
class Adopts : Unaware, IRun;
class OverridesAdopted : Adopts { public override void Run() => Ran(); }
abstract class Partial : IReceiver, IRun { public abstract void Run(); public virtual void Walk() => Ran(); }
abstract class AbstractAgain : Partial { public abstract override void Walk(); }
class Complete : AbstractAgain { public override void Run() => Ran(); public override void Walk() => Ran(); }
struct Value : IReceiver, IRun { public void Run() => Ran(); void IRun.Walk() => Ran(); }

// Default implementations.
interface ITop { void First() => Ran(); void Second() => Ran(); }
interface ILeft : ITop { void ITop.First() => Ran(); }
interface IRight : ITop { void ITop.First() => Ran(); void ITop.Second() => Ran(); }
interface IBottom : ILeft, IRight { void ITop.First() => Ran(); }
interface IAbstractAgain : ITop { abstract void ITop.First(); }
class Defaults : IReceiver, ITop;
class NotListed : Defaults { public virtual void First() => Ran(); }
class Diamond : Defaults, IBottom;
class ClassWins : IReceiver, ITop { public void First() => Ran(); }
class StillWins : ClassWins, IRight;
class Supplies : IReceiver, IAbstractAgain { public void First() => Ran(); }

// Signatures that become equal only after substitution, and generic methods.
interface ITake<T> { void Take(T value); void Take(int value); void Map<U>(T value, U[] other); }
class Takes<T> : IReceiver, ITake<T>
{
    public virtual void Take(T value) => Ran();
    public virtual void Take(int value) => Ran();
    public virtual void Map<U>(T value, U[] other) => Ran();
    public virtual void Pass(in int value) => Ran();
}
class TakesMore<T> : Takes<T> { public override void Take(T value) => Ran(); public override void Pass(in int value) => Ran(); }
class TakesArrays<T> : TakesMore<T[]> { public override void Take(T[] value) => Ran(); public override void Map<V>(T[] value, V[] other) => Ran(); }

// Variance: an exact match wins within one class, but a derived class wins over both.
interface IOut<out T> { T Get(); void Fallback() => Ran(); }
interface IStringOut : IOut<string> { void IOut<string>.Fallback() => Ran(); }
class GivesObject : IReceiver, IOut<object> { object IOut<object>.Get() => Ran<object>(); }
class GivesStringLater : GivesObject, IStringOut { string IOut<string>.Get() => Ran<string>(); }
class GivesBoth : IReceiver, IOut<string>, IOut<object> { string IOut<string>.Get() => Ran<string>(); object IOut<object>.Get() => Ran<object>(); }
class GivesTwo : IReceiver, IOut<Version>, IStringOut { string IOut<string>.Get() => Ran<string>(); Version IOut<Version>.Get() => Ran<Version>(); }
class GivesGeneric<T> : IReceiver, IOut<T> { public T Get() => Ran<T>(); }

static class Variant
{
    public static readonly Type[] Views = [typeof(IOut<object>), typeof(IOut<IComparable>), typeof(ITake<int[]>), typeof(Takes<int[]>)];
}

// Static virtuals, which are checked through the interface map.
interface IStatic<T> where T : IStatic<T> { static abstract void Required(); static virtual void Optional() { } }
class StaticBase : IStatic<StaticBase> { public static void Required() { } }
class StaticDerived : StaticBase, IStatic<StaticBase> { static void IStatic<StaticBase>.Optional() { } }
