// Method dispatch: slots, re-implementation, default and static interface members, variance, constrained calls.
// also: stress
using System;
using System.Collections.Generic;
using System.Runtime.CompilerServices;

interface IName { string Name(); }
class A : IName { public virtual string Name() => "A"; public virtual A Clone() => new A(); }
class B : A { public override string Name() => "B>" + base.Name(); public override B Clone() => new B(); }
class C : B { public new virtual string Name() => "C"; public override C Clone() => new C(); }
class D : C { public override string Name() => "D"; public override D Clone() => new D(); }
class E : D, IName { }
class F : E, IName { string IName.Name() => "F explicit"; }
class Plain { public string Name() => "Plain"; }
class Adopts : Plain, IName { }

interface ITake { string Take(int value); }
class Alike<T, U> { public virtual string Take(T value) => "first"; public virtual string Take(U value) => "second"; }
#pragma warning disable CS1956
class Collapsed : Alike<int, int>, ITake { }

interface IGreet { string Hello() => "default " + Who(); string Who() => "nobody"; }
interface ILoud : IGreet { string IGreet.Hello() => "LOUD " + Who(); }
class Silent : IGreet { }
class Loud : Silent, ILoud { public string Who() => "Loud"; }
class Own : IGreet { public string Hello() => "own"; }
class OwnThenLoud : Own, ILoud { }

interface IUnit<T> where T : IUnit<T> { static abstract string Symbol { get; } static virtual string Describe() => "unit " + T.Symbol; }
struct Metre : IUnit<Metre> { public static string Symbol => "m"; }
class Gram : IUnit<Gram> { public static string Symbol => "g"; static string IUnit<Gram>.Describe() => "mass"; }
class Volt : IUnit<Volt> { public static string Symbol => "V"; }

interface ISource<out T> { T Get(); }
interface ISink<in T> { string Put(T value); }
class Pipe<T>(T held) : ISource<T>, ISink<T> { public T Get() => held; public string Put(T value) => typeof(T).Name; }
class Twice : ISink<int>, ISink<string> { string ISink<int>.Put(int v) => "int"; string ISink<string>.Put(string v) => "string"; }

interface IVisitor { string Visit<T>(T value); }
class Visitor : IVisitor { public virtual string Visit<T>(T value) => $"base {typeof(T).Name} {value}"; }
class Special<U> : Visitor { public override string Visit<T>(T value) => $"{typeof(U).Name} then {base.Visit(new[] { value }.Length)} {value}"; }
struct ValueVisitor(int id) : IVisitor { public string Visit<T>(T value) => $"struct {id} {typeof(T).Name}"; }

interface ICount { int Count { get; set; } void Bump(); void BumpByDefault() => Count += 100; }
struct Tally : ICount { public int Count { get; set; } public void Bump() => Count++; public override string ToString() => $"tally {++Count}"; }
class Ledger : ICount { public int Count { get; set; } public void Bump() => Count++; }
struct Bare { }

static class Program
{
    [MethodImpl(MethodImplOptions.NoInlining)] static T Hide<T>(T value) => value;
    static void Show(string label, object value) => Console.WriteLine($"{label}: {value}");
    static string Describe<T>() where T : IUnit<T> => T.Symbol + "/" + T.Describe();
    static string Print<T>(ref T value) => value.ToString();

    static int Bump<T>(ref T counter) where T : ICount
    {
        counter.Bump();
        counter.BumpByDefault();
        return counter.Count;
    }

    static void Main()
    {
        foreach (A a in Hide(new A[] { new A(), new B(), new C(), new D(), new E(), new F() }))
            Show(a.GetType().Name, (a.Name(), ((IName)a).Name(), (a as C)?.Name(), a.Clone().GetType().Name, (a as B)?.Clone().GetType().Name));
        Show("known type", (((A)new D()).Name(), ((IName)new D()).Name(), ((IName)new E()).Name(), ((A)new D()).Clone()));
        Show("collapsed overloads", Hide<ITake>(new Collapsed()).Take(0));
        Show("inherited non-virtual", Hide<IName>(new Adopts()).Name());

        foreach (IGreet greeter in Hide(new IGreet[] { new Silent(), new Loud(), new Own(), new OwnThenLoud() }))
            Show(greeter.GetType().Name, greeter.Hello());
        Show("known default", ((IGreet)new Loud()).Hello());
        Show("static members", (Describe<Metre>(), Describe<Gram>(), Describe<Volt>()));

        Show("covariant", Hide<ISource<IName>>(new Pipe<D>(new E())).Get().Name());
        Show("contravariant", Hide<ISink<D>>(new Pipe<object>(null)).Put(new D()));
        Show("nested variance", Hide<ISource<ISink<string>>>(new Pipe<ISink<object>>(new Pipe<object>(null))).Get().Put(""));
        Show("no variance for values", (Hide<object>(new Pipe<int>(1)) is ISource<object>, Hide<object>(new Pipe<string>("")) is ISource<object>));
        Show("two instantiations", (Hide<ISink<int>>(new Twice()).Put(1), Hide<ISink<string>>(new Twice()).Put("")));
        Show("framework variance", string.Join(",", Hide<IEnumerable<object>>(new List<string> { "x", "y" })));

        foreach (IVisitor visitor in Hide(new IVisitor[] { new Visitor(), new Special<byte>(), new Special<string>(), new ValueVisitor(7) }))
            Show("generic virtual", (visitor.Visit(1.5), visitor.Visit("s"), visitor.Visit((1, "t"))));

        Tally tally = default; Ledger ledger = new(); ICount boxed = tally; Bare bare = default; DayOfWeek day = DayOfWeek.Friday; int? none = null;
        Show("constrained", (Bump(ref tally), Bump(ref ledger), Bump(ref boxed)));
        Show("constrained ToString", (Print(ref tally), Print(ref tally), Print(ref bare), Print(ref day), Print(ref none), Print(ref ledger)));
    }
}
