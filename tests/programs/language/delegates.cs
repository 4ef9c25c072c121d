// Delegates and function pointers: targets, multicast lists, equality, variance and calling conventions.
// also: stress
using System;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

record struct Big(long A, long B, long C, string D);
interface ISpeak { string Speak(); }
class Animal : ISpeak { public virtual string Speak() => "..."; public virtual string Tag<T>() => "animal " + typeof(T).Name; }
class Dog : Animal { public override string Speak() => "woof"; public override string Tag<T>() => "dog " + typeof(T).Name; public Func<string> Quiet() => base.Speak; }
struct Counter { int count; public int Next() => ++count; }
delegate ref int Picker(int[] items, out int index);
delegate void Other();

static unsafe class Program
{
    static string log = "";
    static event Action Changed;

    [MethodImpl(MethodImplOptions.NoInlining)] static T Hide<T>(T value) => value;
    static void A() => log += "a";
    static void B() => log += "b";
    static void C() => log += "c";
    static int One() => 1;
    static int AlsoOne() => 1;
    static string Name<T>() => typeof(T).Name;
    static string Shout(this string text, int times) => (text ?? "null") + new string('!', times);
    static Big Spread(byte a, double b, Big c, float d, long e, int f, int g, short h, long i) => new(a + c.A + e, (long)(b * d), f + g + h + i, c.D);
    [UnmanagedCallersOnly] static double Scale(int count, double by) => count * by;

    static string Run(Action action)
    {
        log = "";
        try { action?.Invoke(); }
        catch (FormatException) { log += "!"; }
        return log;
    }

    static void Show(string label, Func<object> work)
    {
        try { Console.WriteLine($"{label}: {work()}"); }
        catch (Exception e) { Console.WriteLine($"{label}: {e.GetType().Name}"); }
    }

    static void Main()
    {
        Action a = A, b = B, c = C, all = a + b + c + a + b;
        Show("multicast", () => (Run(all), all.GetInvocationList().Length));
        Show("remove", () => (Run(all - a), Run(all - (a + b)), Run(all - (a + c)), a - a == null));
        Show("throw stops the list", () => Run(a + (() => throw new FormatException()) + b));
        Show("last result wins", () => (Hide<Func<int>>(One) + (() => 2))());
        Show("list is a snapshot", () => { Changed += () => Changed -= B; Changed += B; return (Run(Changed), Run(Changed)); });
        Show("combine other type", () => Delegate.Combine(a, new Other(B)));
        Show("delegate over delegate", () => (Run(new Action(new Other(all))), new Other(all).Target == (object)all));

        Animal dog = Hide<Animal>(new Dog());
        Show("virtual", () => (Hide(dog.Speak)(), Hide(((ISpeak)dog).Speak)(), new Dog().Quiet()()));
        Show("generic", () => (Hide(dog.Tag<int>)(), Hide(dog.Tag<string>)(), Hide(Name<string>)(), Hide(Name<Big>)()));
        Show("closed static", () => (Hide("hey".Shout)(2), Hide("hey".Shout).Target));
        Show("open static", () => (Hide(Shout)("you", 1), Hide(Shout).Target == null));
        Show("boxed struct", () => { Counter n = default; Func<int> next = n.Next; return (next(), next(), n.Next()); });
        Show("boxed primitive", () => Hide<Func<string>>(42.ToString)());
        Show("variance", () => Hide<Func<string, object>>(new Func<object, string>(o => $"<{o}>"))("v"));
        Show("many arguments", () => Hide(Spread)(200, 1.5, new Big(1, 2, 3, "d"), 4, 5, 6, 7, -8, 9));
        Show("ref result", () =>
        {
            int[] items = [1, 2, 3];
            Picker last = (int[] from, out int index) => ref from[index = from.Length - 1];
            Hide(last)(items, out int at) += 10;
            return (at, items[2]);
        });

        Show("equal", () => (new Action(A) == a, a + b == a + b, new Func<string>(dog.Speak) == ((ISpeak)dog).Speak, new Func<string>(Name<string>) == Name<string>));
        Show("unequal", () => (a + b == b + a, a.Equals(new Other(A)), new Func<string>(dog.Speak) == new Dog().Speak));
        Show("same body, other method", () => (new Func<int>(One) == AlsoOne, new Func<string>(Name<string>) == Name<object>));

        Show("function pointers", () =>
        {
            var table = new delegate*<string>[] { &Name<int>, &Name<string>, &Name<Dog> };
            return (table[0](), table[Hide(1)](), table[Hide(2)]());
        });
        Show("pointer with many arguments", () =>
        {
            delegate*<byte, double, Big, float, long, int, int, short, long, Big> known = &Spread;
            var hidden = (delegate*<byte, double, Big, float, long, int, int, short, long, Big>)Hide((nint)known);
            return hidden(1, 2, known(200, 1.5, new Big(1, 2, 3, "p"), 4, 5, 6, 7, -8, 9), 3, 4, 5, 6, 7, 8);
        });
        Show("unmanaged pointer", () => ((delegate* unmanaged<int, double, double>)Hide((nint)(delegate* unmanaged<int, double, double>)&Scale))(3, 0.5));
    }
}
