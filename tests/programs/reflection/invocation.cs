// Calling and accessing through reflection: Invoke, fields, activation, delegates, expression trees and `dynamic`.
// also: stress
#pragma warning disable CS0414, CS0649
using System;
using System.Collections;
using System.Collections.Generic;
using System.Dynamic;
using System.Linq;
using System.Linq.Expressions;
using System.Reflection;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;

enum Level : short { Low = -1, High = 7 }
record struct Wide(string Name, long A, double B, long C, string D);
interface ICounter { int Next(); string Kind => "default"; static virtual int Zero() => 0; }

struct Counter(int start) : ICounter
{
    public int Value = start;
    public Counter() : this(100) { }
    public int Next() => ++Value;
    public override readonly string ToString() => $"Counter {Value}";
}

class Animal
{
    public string Name = "animal";
    public virtual string Speak(int times) => $"{Name} x{times}";
    public virtual string Tag<T>(T value) => $"animal {value}";
    public string Lonely() => this == null ? "no this" : "this";
    public Wide Widen(double b, long c) => new(Name, 1, b, c, "d");
    public static string Greet(Animal animal, string word) => $"{word} {animal?.Name}";
}

class Dog : Animal
{
    public Dog() { }
    private Dog(string name, params int[] tricks) => Name = name + tricks.Length;
    public override string Speak(int times) => "woof x" + times;
    public override string Tag<T>(T value) => $"dog {typeof(T).Name} {value}";
}

unsafe class Targets
{
    static int s_cell = 5;
    public static string Many(byte a, float b, long c, Level d, string e, double f, Wide g, int? h, char i, bool j, decimal k, object l) =>
        $"{a} {b} {c} {d} {e} {f} {g} {h} {i} {j} {k} {l}";
    public static long Long(long value) => value;
    public static Level Raise(Level level) => level + 1;
    public static int? Half(int? value) => value / 2;
    public static void Swap(ref string text, out Wide wide, ref int? number, in Level level) => (text, wide, number) = (text + level, new("w", 1, 2, 3, "x"), number == null ? 1 : null);
    public static int* Advance(int* pointer) => pointer + 1;
    public static int Apply(delegate*<long, long> code) => (int)code(3);
    public static ref int Cell(bool exists) => ref exists ? ref s_cell : ref Unsafe.NullRef<int>();
    public static string Optional(int a = 4, string b = "b", Level? c = Level.High) => $"{a} {b} {c}";
    public static void Fail() => throw new FormatException("inner");
    public static int Length(Span<int> span) => span.Length;
    public static T[] Pair<T>(T first, T second) => [first, second];
    [UnmanagedCallersOnly] public static int Twice(int value) => 2 * value;
}

unsafe class Holder<T>
{
    public static T Shared;
    [ThreadStatic] public static T PerThread;
    public static readonly string Fixed = "fixed";
    public static Wide Big = new("big", 0, 0, 0, "");
    public const Level Constant = Level.High;
    public T Item;
    public readonly Level Level;
    public int? Maybe;
    public int* Pointer;
    public Counter Counter;
}

static class Mutable
{
    private static int s_number = 1;
    private static string s_text = "before";
    public static readonly Box Frozen = new();
    public static string Read() => $"{s_number} {s_text} {Frozen.Value}";
    public class Box { public readonly int Value = 1; }
}

class Lazy { public static int Value = Program.Say("Lazy initialised", 9); static Lazy() { } }
class Doomed { public static int Value; static Doomed() => throw new FormatException("doomed"); }

class Bag : DynamicObject
{
    public override bool TryInvokeMember(InvokeMemberBinder binder, object[] args, out object result) => (result = binder.Name + Program.Text(args)) != null;
}

delegate int Step(ref Counter counter);
delegate bool Parser(string text, out int number, ref Wide wide);
delegate string Spill(byte a, float b, long c, Level d, string e, double f, Wide g, int? h, char i, bool j, decimal k, object l);

static unsafe class Program
{
    static readonly Wide Sample = new("n", 1, 2.5, 3, "d");

    public static string Text(object value) => value switch
    {
        null => "null",
        string text => text,
        Pointer pointer => $"pointer {(long)Pointer.Unbox(pointer)}",
        MethodInfo method => $"{method.DeclaringType}::{method}",
        IEnumerable items => "[" + string.Join(", ", items.Cast<object>().Select(Text)) + "]",
        _ => $"{value}:{value.GetType().Name}",
    };

    public static int Say(string text, int result)
    {
        Console.WriteLine(text);
        return result;
    }

    static void Show(Func<object> query, [CallerArgumentExpression(nameof(query))] string source = "")
    {
        Console.Write(source[6..].Split('\n')[0] + ": ");
        try { Console.WriteLine(Text(query())); }
        catch (Exception e) { Console.WriteLine($"{e.GetType().Name}: {e.Message} <- {e.InnerException?.GetType().Name}"); }
    }

    static MethodInfo Target(string name) => typeof(Targets).GetMethod(name);

    /// <summary>The result, then the arguments as the call left them.</summary>
    static object[] Call(string name, params object[] arguments) => [Target(name).Invoke(null, arguments), .. arguments];

    static void Main()
    {
        Arguments();
        Receivers();
        Construction();
        Fields();
        Delegates();
        Trees();
        Dynamic();
    }

    static void Arguments()
    {
        Show(() => Call("Many", (byte)200, 1.5f, 3, Level.Low, "e", 2.5f, Sample, 4, 'i', true, 1.25m, Level.High)[0]);
        Show(() => Call("Many", new object[12])[0]);
        foreach (object value in new object[] { -1, uint.MaxValue, 'a', Level.Low, null, 1.0, "1", true, DBNull.Value })
            Show(() => Call("Long", value));
        Show(() => new[] { Call("Raise", Level.High), Call("Raise", (short)6), Call("Raise", (byte)1) });
        Show(() => new[] { Call("Half", 9), Call("Half", [null]) });
        Show(() => Call("Half", 9L));
        Show(() => new[] { Call("Swap", "t", null, null, Level.Low), Call("Swap", null, Sample, 5, null) });
        Show(() => Call("Swap", "t", null, 1L, Level.Low));
        Show(() => new[] { Call("Advance", Pointer.Box((int*)8, typeof(int*))), Call("Advance", (nint)16), Call("Advance", [null]) });
        Show(() => Call("Apply", Target("Long").MethodHandle.GetFunctionPointer())[0]);
        Show(() => ((delegate* unmanaged<int, int>)Target("Twice").MethodHandle.GetFunctionPointer())(21));
        Show(() => Call("Cell", true));
        Show(() => Call("Cell", false));
        Show(() => Call("Optional", Type.Missing, Type.Missing, Type.Missing));
        Show(() => Call("Optional", 1));
        Show(() => Call("Fail"));
        Show(() => Target("Fail").Invoke(null, BindingFlags.DoNotWrapExceptions, null, null, null));
        Show(() => Call("Length", [null]));
        Show(() => Call("Pair", 1, 2));
        Show(() => new object[] { Sample, Level.Low, 1.5m, "s" }.Select(value => Target("Pair").MakeGenericMethod(value.GetType()).Invoke(null, [value, null])));
        Show(() => MethodInvoker.Create(Target("Half")).Invoke(null, 8));
        Show(() => typeof(Targets).InvokeMember("Optional", BindingFlags.InvokeMethod | BindingFlags.OptionalParamBinding, null, null, ["named"], null, null, ["b"]));
        Show(() => Target("Pair").MethodHandle.GetFunctionPointer());
        Show(() => { RuntimeHelpers.PrepareMethod(Target("Long").MethodHandle); RuntimeHelpers.PrepareMethod(Target("Pair").MethodHandle, [typeof(int).TypeHandle]); return 0; });
        Show(() => { RuntimeHelpers.PrepareMethod(Target("Pair").MethodHandle); return 0; });
        Show(() => { RuntimeHelpers.PrepareMethod(typeof(ICounter).GetMethod("Next").MethodHandle); return 0; });
    }

    static void Receivers()
    {
        MethodInfo speak = typeof(Animal).GetMethod("Speak");
        Show(() => new[] { speak.Invoke(new Animal(), [1]), speak.Invoke(new Dog(), [2]), typeof(Animal).GetMethod("Tag").MakeGenericMethod(typeof(Wide)).Invoke(new Dog(), [Sample]) });
        Show(() => speak.Invoke(null, [1]));
        Show(() => speak.Invoke("text", [1]));
        object counter = new Counter(1);
        Show(() => new[] { typeof(Counter).GetMethod("Next").Invoke(counter, null), typeof(ICounter).GetMethod("Next").Invoke(counter, null), counter });
        Show(() => new[] { typeof(ICounter).GetProperty("Kind").GetValue(counter), typeof(object).GetMethod("ToString").Invoke(counter, null), typeof(ICounter).GetMethod("Zero").Invoke(null, null) });
        Show(() => new[] { typeof(int?).GetProperty("Value").GetValue(3), typeof(Level).GetMethod("ToString", []).Invoke(Level.High, null) });
        Show(() => typeof(IList<int>).GetProperty("Item").GetValue(new[] { 4, 5 }, [1]));
        var grid = new long[2, 2];
        Show(() => new[] { grid.GetType().GetMethod("Set").Invoke(grid, [1, 0, 12]), grid.GetType().GetMethod("Get").Invoke(grid, [1, 0]) });
    }

    static void Construction()
    {
        Show(() => ((Dog)Activator.CreateInstance(typeof(Dog), BindingFlags.NonPublic | BindingFlags.Instance, null, ["rex", 1, 2], null)).Name);
        Show(() => Activator.CreateInstance(typeof(Dog), 1.5));
        Show(() => new[] { Activator.CreateInstance(typeof(Counter)), Activator.CreateInstance(typeof(Counter), 3), Activator.CreateInstance(typeof(int?), 4), Activator.CreateInstance(typeof(string), 'z', 3) });
        Show(() => new[] { Activator.CreateInstance(typeof(int[][]), 2, 3), Activator.CreateInstance(typeof(Level[,]), 1, 2), Activator.CreateInstance(typeof(byte[,]), 5, 1, 6, 1) });
        Show(() => Activator.CreateInstance(typeof(List<>)));
        Show(() => Activator.CreateInstance(typeof(ICounter)));
        Show(() => Activator.CreateInstance(typeof(Dictionary<,>).MakeGenericType(typeof(Level), typeof(Wide))));
        Show(() => ConstructorInvoker.Create(typeof(Wide).GetConstructors()[0]).Invoke(["n", 1, 2, 3, null]));
        var blank = (Dog)RuntimeHelpers.GetUninitializedObject(typeof(Dog));
        Show(() => new[] { blank.Name, typeof(Dog).GetConstructor([]).Invoke(blank, null), blank.Name });
        Type holder = typeof(Holder<>).MakeGenericType(typeof(Guid));
        Show(() => new[] { RuntimeHelpers.SizeOf(typeof(ValueTuple<,>).MakeGenericType(typeof(Wide), typeof(byte)).TypeHandle), RuntimeHelpers.GetUninitializedObject(holder) });
        Array counters = Array.CreateInstance(typeof(Counter), 2);
        counters.Initialize();
        Show(() => counters);
        Show(() => ((Func<long, long>)Activator.CreateInstance(typeof(Func<long, long>), null, Target("Long").MethodHandle.GetFunctionPointer()))(6));
        Show(() => new byte[] { 9, 8, 7, 6, 5, 4, 3, 2, 1, 0, 1 });
        var copy = new byte[11];
        FieldInfo data = typeof(Program).Assembly.GetType("<PrivateImplementationDetails>").GetFields(BindingFlags.NonPublic | BindingFlags.Static).First(field => field.FieldType.Name.EndsWith("=11"));
        RuntimeHelpers.InitializeArray(copy, data.FieldHandle);
        Show(() => copy);
    }

    static object Exchange(Type type, string name, object target, object value)
    {
        FieldInfo field = type.GetField(name, BindingFlags.Public | BindingFlags.NonPublic | BindingFlags.Static | BindingFlags.Instance);
        // The framework takes another path once it knows that the type is initialised.
        field.SetValue(target, value);
        field.SetValue(target, field.GetValue(target));
        return field.GetValue(target);
    }

    static void Fields()
    {
        foreach (object value in new object[] { "text", Sample, Level.High })
        {
            Type type = typeof(Holder<>).MakeGenericType(value.GetType());
            object holder = Activator.CreateInstance(type);
            Show(() => new[] { "Shared", "PerThread", "Item" }.Select(name => Exchange(type, name, holder, value)));
            var thread = new Thread(() => Show(() => new[] { type.GetField("Shared").GetValue(null), type.GetField("PerThread").GetValue(null) }));
            thread.Start();
            thread.Join();
        }
        Show(() => new[] { Holder<string>.Shared, Holder<string>.PerThread });
        var own = new Holder<string>();
        (string, object)[] stores =
        [
            ("Level", (short)7), ("Level", null), ("Level", 7), ("Maybe", 3), ("Maybe", null), ("Pointer", (nint)24), ("Counter", new Counter(3)), ("Big", Sample),
            ("Big", null), ("Item", 1), ("Fixed", "other"), ("Constant", Level.Low),
        ];
        foreach (var (name, value) in stores)
            Show(() => Exchange(own.GetType(), name, own, value));
        Show(() => Exchange(own.GetType(), "Item", null, ""));
        Show(() => Exchange(typeof(Holder<>), "Shared", null, null));
        Show(() => new[] { typeof(Holder<int>).GetField("Constant").GetValue(null), Exchange(typeof(Counter), "Value", new Counter(), 'a') });
        Show(() => new[] { typeof(string).GetField("Empty").GetValue(null), typeof(BitConverter).GetField("IsLittleEndian").GetValue(null) });

        FieldInfo number = typeof(Counter).GetField("Value");
        var counter = new Counter(1);
        number.SetValueDirect(__makeref(counter), 40);
        TypedReference inner = TypedReference.MakeTypedReference(own, [own.GetType().GetField("Counter")]);
        number.SetValueDirect(inner, (int)number.GetValueDirect(__makeref(counter)) + 2);
        Console.WriteLine($"{counter} {own.Counter} {own.GetType().GetField("Counter").GetValueDirect(__makeref(own))}");

        Console.WriteLine(Mutable.Read());
        Show(() => new[] { Exchange(typeof(Mutable), "s_number", null, 2), Exchange(typeof(Mutable), "s_text", null, "after"), Mutable.Read() });
        Show(() => typeof(Lazy).GetField("Value").GetValue(null));
        Show(() => typeof(Doomed).GetField("Value").GetValue(null));
        Show(() => { RuntimeHelpers.RunClassConstructor(typeof(Doomed).TypeHandle); return 0; });
    }

    static void Delegates()
    {
        MethodInfo speak = typeof(Animal).GetMethod("Speak"), greet = typeof(Animal).GetMethod("Greet"), lonely = typeof(Animal).GetMethod("Lonely");
        Animal dog = new Dog();
        object counter = new Counter(1);
        static object Use(Delegate made, params object[] arguments) => new[] { made.DynamicInvoke(arguments), made.Method, made.Target?.GetType().Name };
        Show(() => Use(speak.CreateDelegate<Func<int, string>>(dog), 1));
        Show(() => Use(speak.CreateDelegate<Func<Dog, int, object>>(), dog, 2));
        Show(() => Use(greet.CreateDelegate<Func<Animal, string, string>>(), dog, "hi"));
        Show(() => Use(greet.CreateDelegate<Func<string, string>>(dog), "closed"));
        Show(() => Use(greet.CreateDelegate<Func<string, string>>(null), "over null"));
        Show(() => new[] { Use(lonely.CreateDelegate<Func<string>>(null)), Use(lonely.CreateDelegate<Func<Animal, string>>(), [null]) });
        Show(() => speak.CreateDelegate<Func<Animal, int, string>>()(null, 1));
        Show(() => typeof(List<int>).GetProperty("Count").GetMethod.CreateDelegate<Func<List<int>, int>>()(null));
        Show(() => typeof(Animal).GetMethod("Widen").CreateDelegate<Func<Animal, double, long, Wide>>()(dog, 1.5, 4));
        Show(() => Target("Many").CreateDelegate<Spill>()(1, 2, 3, Level.High, "5", 6, Sample, 8, '9', true, 11, 12));
        Show(() => new[] { Use(typeof(ICounter).GetMethod("Next").CreateDelegate<Func<int>>(counter)), Use(typeof(ICounter).GetMethod("Next").CreateDelegate<Func<ICounter, int>>(), counter), counter });
        Show(() => Use(typeof(Counter).GetMethod("Next").CreateDelegate<Step>(), new Counter(8)));
        Show(() => Use(Target("Raise").CreateDelegate<Func<short, short>>(), (short)1));
        Show(() => Use(Delegate.CreateDelegate(typeof(Func<int, string>), dog, "speak", ignoreCase: true), 3));
        Show(() => Use(Delegate.CreateDelegate(typeof(Func<long, long>), typeof(Targets), "Long"), 3));
        Type made = typeof(Func<,,>).MakeGenericType(typeof(Wide), typeof(Wide), typeof(Wide[]));
        Delegate pair = Target("Pair").MakeGenericMethod(typeof(Wide)).CreateDelegate(made);
        Show(() => Use(Delegate.Combine(pair, pair), Sample, null));
        Show(() => speak.CreateDelegate<Func<long, string>>(dog));
        Show(() => new[] { typeof(Func<long, object>), typeof(Func<int, long>), typeof(Action<long>), typeof(Func<long>) }.Select(type => Delegate.CreateDelegate(type, Target("Long"), false)));
        Show(() => new[] { Delegate.CreateDelegate(typeof(Func<int, string>), "wrong", speak, false), Delegate.CreateDelegate(typeof(Func<Counter, int>), typeof(Counter).GetMethod("Next"), false) });
        Show(() => Target("Pair").CreateDelegate<Func<int, int, int[]>>());

        Func<int, string> bound = dog.Speak;
        Func<long, long> plain = Targets.Long;
        Show(() => new[] { bound == speak.CreateDelegate<Func<int, string>>(dog), plain == Target("Long").CreateDelegate<Func<long, long>>(), bound == speak.CreateDelegate<Func<int, string>>(new Dog()) });
        Show(() => new Delegate[] { bound, plain, new Func<int>(new Counter().Next), new Func<string, string>(dog.Tag), new Action<int>(new List<int>().Add), (int x) => x }.Select(d => d.Method));
    }

    static void Trees()
    {
        Expression<Func<Animal, int, string>> call = (animal, n) => animal.Speak(n + 1) + animal.Name + new[] { n }.Length + new Counter(n).Value + new string('!', n);
        Show(() => new object[] { call.ToString(), call.Compile()(new Dog(), 2) });
        Expression<Spill> spill = (a, b, c, d, e, f, g, h, i, j, k, l) => Targets.Many(a, b, c, d, e, f, g, h * 2, i, !j, k + 1, l);
        Show(() => spill.Compile()(1, 2, 3, Level.High, "5", 6, Sample, 8, '9', true, 11, 12));

        ParameterExpression text = Expression.Parameter(typeof(string)), number = Expression.Parameter(typeof(int).MakeByRefType()), wide = Expression.Parameter(typeof(Wide).MakeByRefType());
        Expression body = Expression.Block(Expression.Assign(Expression.Property(wide, "Name"), text), Expression.Call(typeof(int), "TryParse", null, text, number));
        Parser parser = Expression.Lambda<Parser>(body, text, number, wide).Compile();
        Wide result = Sample;
        Console.WriteLine($"{parser("42", out int parsed, ref result)} {parsed} {result}");
        Show(() => Expression.Lambda(Expression.Convert(Expression.Constant((short)7), typeof(Level?))).Compile().DynamicInvoke());
        Show(() => Enumerable.Range(1, 6).Select(n => new Wide("n" + n % 2, n, 0, 0, "")).AsQueryable().Where(w => w.A > 1).GroupBy(w => w.Name).Select(g => g.Key + g.Sum(w => w.A)));
    }

    static void Dynamic()
    {
        dynamic dog = new Dog(), number = 6, bag = new Bag(), expando = new ExpandoObject();
        dog.Name = "dyn";
        expando.Twice = (Func<int, int>)(n => 2 * n);
        Show(() => new object[] { dog.Speak(number), dog.Tag(1.5), number * 1.5m, (long)number, bag.Anything(1, "b"), expando.Twice(number), Targets.Pair(number, 2L) });
        Show(() => int.TryParse((dynamic)"12", out int parsed) ? parsed : 0);
        Show(() => dog.Missing());
    }
}
