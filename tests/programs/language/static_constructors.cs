// Explicit static constructors run exactly at first use: cycles, failures, generics and inheritance.
// also: stress
using System;
using System.Runtime.CompilerServices;
using static Program;

class Ping { public static int Value = 1; static Ping() { Log($"Ping sees {Pong.Value}"); Value = 10; } }
class Pong { public static int Value = 2; static Pong() { Log($"Pong sees {Ping.Value}"); Value = 20; } }
class Base { static Base() => Log("Base"); public Base() => Log("new Base"); public static void Inherited() { } }
class Derived : Base { static Derived() => Log("Derived"); public Derived() => Log("new Derived"); }
class Parent { static Parent() => Log("Parent"); public static void Inherited() { } }
class Child : Parent { static Child() => Log("Child"); }
class Quiet { static Quiet() => Log("Quiet"); public const int Constant = 5; public static void Nothing() { } }
class InLoop { public static int Value; static InLoop() { Log("InLoop"); Value = 7; } }
class Stored { public static int Value; static Stored() { Log("Stored"); Value = 7; } }
class Meddler { static Meddler() => Counter += 100; public static int Zero; }
class Argument { static Argument() => Log("Argument"); public static void Take(int n) => Log($"took {n}"); }
class Pointed { static Pointed() => Log("Pointed"); public static void Run() => Log("ran"); }
class Forced { static Forced() => Log("Forced"); }
struct Point { static Point() => Log("Point"); public int X; public Point(int x) => X = x; }
interface IHasState { static IHasState() => Log("IHasState"); static int Value = 4; }
class Implementer : IHasState { }

class PerType<T>
{
    public static int Uses;
    static PerType() => Log($"PerType<{typeof(T).Name}>");
}

class Broken
{
    public static int Value = 1;
    static Broken() { Log("Broken"); throw new FormatException("bad"); }
    public static void Nothing() { }
}

class NeedsBroken { public static int Value; static NeedsBroken() => Value = Broken.Value; }

class SelfReading
{
    public static readonly int Early = Peek(), Answer = Hide(42), Late = Peek();
    static SelfReading() { }
    static int Peek() => Answer;
}

static class Program
{
    public static int Counter;

    [MethodImpl(MethodImplOptions.NoInlining)] public static T Hide<T>(T value) => value;
    public static int Log(object text) { Console.Write($" [{text}]"); return 0; }
    [ModuleInitializer] internal static void Start() => Console.WriteLine("module initializer");
    [MethodImpl(MethodImplOptions.NoInlining)] static int Use<T>() => ++PerType<T>.Uses;

    static void Case(string label, Action work)
    {
        Console.Write($"{label}:");
        try { work(); }
        catch (TypeInitializationException e) { Log($"{e.TypeName} {e.InnerException.GetType().Name} {e.GetBaseException().Message}"); }
        Console.WriteLine();
    }

    static void Loop(int count)
    {
        int sum = 0;
        for (int i = 0; i < count; i++) { Log(i); if (i > 0) sum += InLoop.Value; }
        Log($"sum {sum}");
    }

    static void Main()
    {
        Case("cycle", () => Log((Ping.Value, Pong.Value)));
        Case("construction", () => { _ = new Derived(); _ = new Derived(); });
        Case("inherited static", () => Child.Inherited());
        Case("not uses", () => Log((Quiet.Constant, typeof(Quiet).Name, new Quiet[1].Length, Hide(new object()) is Quiet)));
        Case("untaken branch", () => { if (Hide(false)) Quiet.Nothing(); });
        Case("empty method", () => { Log("before"); Quiet.Nothing(); Log("after"); });
        Case("loop that never runs", () => Loop(Hide(0)));
        Case("loop", () => Loop(Hide(3)));
        Case("store", () => { Stored.Value = 1; Log(Stored.Value); });
        Case("changes another static", () => { Counter = 1; int zero = Meddler.Zero; Log(Counter + zero); });
        Case("after arguments", () => Argument.Take(Log("argument")));
        Case("through a delegate", () => Hide<Action>(Pointed.Run)());
        Case("forced", () => { for (int i = 0; i < 2; i++) RuntimeHelpers.RunClassConstructor(typeof(Forced).TypeHandle); });
        Case("default struct", () => Log(default(Point).X));
        Case("constructed struct", () => Log(new Point(3).X));
        Case("interface", () => { Hide(new Implementer()); Log("made"); Log(IHasState.Value); });
        Case("generics", () => Log((Use<int>(), Use<string>(), Use<object>(), Use<string>(), Use<uint>(), ++PerType<string>.Uses)));
        Case("read-only field seen early", () => Log((SelfReading.Early, SelfReading.Answer, SelfReading.Late)));
        Case("failure", () => Log(Broken.Value));
        Case("failure is remembered", () => Broken.Nothing());
        Case("failure in construction", () => _ = new Broken());
        Case("nested failure", () => Log(NeedsBroken.Value));
    }
}
