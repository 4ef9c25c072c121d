// Static constructors that run at compile time (Frozen*), and ones that must not (Late*), behave as on dotnet.
// also: stress
using System;
using System.Buffers;
using System.Collections.Generic;
using System.Linq;
using System.Numerics;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Runtime.Intrinsics;
using System.Threading;

record Node(string Name) { public Node Next; }
record struct Pair(int Number, string Text);
interface IShape { double Area { get; } }
class Square(double side) : IShape { public double Area => side * side; }
class Finalizable { public static int Count; ~Finalizable() => Count++; }
enum Color : byte { Red, Green = 200 }

static class FrozenNumbers
{
    public static readonly sbyte Small = (sbyte)Twice(100);
    public static readonly double Root = Math.Sqrt(Twice(1)), Undefined = Twice(0) / (double)Twice(0);
    public static readonly int Saturated = (int)(Root * 1e300);
    public static readonly decimal Price = 19.99m * Twice(2);
    public static readonly TimeSpan Delay = TimeSpan.FromSeconds(90);
    public static readonly Color Shade = (Color)Twice(100);
    public static readonly int? Maybe = Twice(4);
    public static readonly uint[] Crc = Table();
    public static readonly int[,] Grid = { { 1, 2, 3 }, { 4, 5, 6 } };
    public static int Counter = Twice(21);
    static int Twice(int n) => 2 * n;

    static uint[] Table()
    {
        var table = new uint[256];
        for (uint i = 0; i < table.Length; i++)
        {
            table[i] = i;
            for (int bit = 0; bit < 8; bit++)
                table[i] = table[i] >> 1 ^ (table[i] & 1) * 0xEDB88320;
        }
        return table;
    }
}

static class FrozenObjects
{
    public static readonly object Gate = new(), Immortal = new Finalizable(), Boxed = Color.Green;
    public static readonly Node Ring = new("a") { Next = new("b") };
    public static readonly object[] Slots = new object[3], Texts = new string[] { "x", new('y', 2) };
    public static readonly Pair[] Pairs = [new(1, "one"), new(2, "two")];
    public static readonly Pair Single = new(3, "three");
    public static readonly IShape Shape = new Square(3);
    public static readonly Type Kind = Shape.GetType();
    public static readonly List<int> Squares = Enumerable.Range(1, 9).Select(n => n * n).ToList();
    public static readonly IEnumerable<int> Lazy = Count(Count(4).Sum());
    public static readonly Dictionary<int, string> Names = new() { [1] = "one", [2] = "two" };
    public static readonly Func<int, int> Negate = n => -n, Absolute = Math.Abs;
    public static readonly Action Both = (Action)Tick + Tick;
    public static int Ticks;
    static FrozenObjects() => Ring.Next.Next = Ring;
    static IEnumerable<int> Count(int limit) { for (int i = 0; i < limit; i++) yield return i; }
    public static void Tick() => Ticks++;
}

static class FrozenVectors
{
    const string Text = "The quick brown fox jumps over the lazy dog, twice over; then it rests.";
    public static readonly Vector128<short> Lanes = Vector128.Max(Vector128<short>.Indices * -3, Vector128.Create((short)-10)) >> 1;
    public static readonly Vector2 Plane = new Vector2(3, 4) / 2;
    public static readonly Vector3 Space = Vector3.Cross(new(1, 2, 3), new(4, 5, 7));
    public static readonly SearchValues<char> Vowels = SearchValues.Create("aeiouyAEIOUY");
    public static readonly (int, int, int) Found = (Text.IndexOf(';'), Text.AsSpan(50).IndexOfAny(Vowels), Text.AsSpan().Count('e'));
    public static readonly string Changed = Text.Replace(' ', '_');
    public static readonly UInt128 Wide = (UInt128)ulong.MaxValue * 12345 / 77;
}

static class FrozenFromOthers
{
    public static readonly int Length = FrozenNumbers.Crc.Length + FrozenNumbers.Small;
    public static readonly Node Same = FrozenObjects.Ring;
    static FrozenFromOthers() { }
}

static class FrozenDropped { public static List<object> Value = []; }
static class FrozenGeneric<T> { public static readonly T[] Items = new T[Unsafe.SizeOf<T>()]; }

class LateElement { public static readonly uint Value; static LateElement() => Value = FrozenNumbers.Crc[1]; }
class LateField { public static readonly string Value; static LateField() => Value = FrozenObjects.Ring.Next.Name; }
class LateStatic { public static readonly int Value; static LateStatic() => Value = FrozenNumbers.Counter; }
class LateWriter { public static readonly int Value; static LateWriter() => FrozenObjects.Squares.Add(Value = -1); }
class LateHash { public static readonly object Key = new(); public static readonly int Value = Key.GetHashCode(); }
class LateSeed { public static readonly int Value = "text".GetHashCode(); }
class LateCulture { public static readonly string Value; static LateCulture() => Value = 1.5.ToString(); }
class LateEnvironment { public static readonly string Value; static LateEnvironment() => Value = Environment.GetEnvironmentVariable("LATE"); }
class LateThread { [ThreadStatic] public static int Value; static LateThread() => Value = 5; }
class LateThreadId { public static readonly int Value = Environment.CurrentManagedThreadId; }
class LateFinalizer { public static readonly object[] Value = [new Finalizable()]; }
class LateLarge { public static readonly byte[] Value = new byte[1 << 20]; }
class LateSlow { public static readonly long Value; static LateSlow() { for (int i = 0; i < 9_000_000; i++) Value += i; } }
class LateThrower { public static readonly int Value = FrozenNumbers.Crc.Length / (FrozenNumbers.Small + 56); }
class LateFirst { public static readonly int Value; static LateFirst() => Value = LateSecond.Value + 1; }
class LateSecond { public static readonly int Value; static LateSecond() => Value = LateFirst.Value + 10; }

// Fields assigned before the part that needs run time are still constants, unless they are seen early or change.
class LatePartly
{
    public static readonly int Fixed, SeenEarly, Reassigned, Looped, Referenced;
    public static readonly long[] Huge;
    public static readonly IShape Shape;
    public static int Peek() => SeenEarly;

    static LatePartly()
    {
        Fixed = Peek() + 1;
        (SeenEarly, Reassigned, Referenced, Huge, Shape) = (2, 3, 4, new long[1 << 20], new Square(2));
        for (int i = 0; i < 2; i++)
        {
            Looped = i;
            Console.WriteLine(Fixed);
        }
        Reassigned = 5;
        Interlocked.Increment(ref Referenced);
    }
}

static class Program
{
    static void Show(params object[] values) => Console.WriteLine(string.Join(" ", values));

    static void Main()
    {
        Values();
        AsHeapObjects();
        LeftToRunTime();
    }

    static void Values()
    {
        Show(FrozenNumbers.Small, FrozenNumbers.Root, FrozenNumbers.Undefined, FrozenNumbers.Saturated, FrozenNumbers.Price);
        Show(FrozenNumbers.Delay, FrozenNumbers.Shade, FrozenNumbers.Maybe, FrozenNumbers.Crc[255], FrozenNumbers.Grid[1, 2]);
        Show(FrozenObjects.Boxed, FrozenObjects.Ring.Next.Next.Name, FrozenObjects.Pairs[1], FrozenObjects.Single.Text, FrozenObjects.Texts[1]);
        Show(FrozenObjects.Shape.Area, FrozenObjects.Kind == typeof(Square), FrozenObjects.Squares.Sum(), FrozenObjects.Names[2]);
        Show(FrozenObjects.Lazy.Sum(), FrozenObjects.Lazy.Zip(FrozenObjects.Lazy).Last(), LateThreadId.Value == Environment.CurrentManagedThreadId);
        FrozenObjects.Both();
        (FrozenObjects.Both - FrozenObjects.Tick)();
        Show(FrozenObjects.Negate(3), FrozenObjects.Absolute(-4), FrozenObjects.Absolute == Math.Abs, FrozenObjects.Ticks);
        Show(FrozenFromOthers.Length, ReferenceEquals(FrozenFromOthers.Same, FrozenObjects.Ring), ReferenceEquals(FrozenObjects.Texts[0], "x"));
        Show(FrozenVectors.Lanes, FrozenVectors.Plane, FrozenVectors.Space, FrozenVectors.Found, FrozenVectors.Changed, FrozenVectors.Wide);
        Show("rhythm".AsSpan().IndexOfAny(FrozenVectors.Vowels));
        Show(FrozenGeneric<short>.Items.Length, FrozenGeneric<Pair>.Items.Length, FrozenGeneric<string>.Items.GetType());
        try { Show(FrozenNumbers.Crc[256]); } catch (IndexOutOfRangeException) { Show("out of range"); }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static WeakReference StoreYoungObjects()
    {
        FrozenObjects.Slots[0] = new Node("stored");
        FrozenObjects.Ring.Next = new Node("linked");
        FrozenObjects.Pairs[0].Text = new string('z', 3);
        FrozenObjects.Names[3] = new string('t', 3);
        Array.Copy(new object[] { new Node("copied") }, 0, FrozenObjects.Slots, 1, 1);
        return new(FrozenObjects.Slots[2] = new object());
    }

    static void AsHeapObjects()
    {
        object gate = FrozenObjects.Gate;
        var (hash, weak, cleared) = (gate.GetHashCode(), new WeakReference(gate), StoreYoungObjects());
        var table = new ConditionalWeakTable<object, Node> { { gate, new("attached") } };
        FrozenObjects.Slots[2] = null;
        GC.Collect();
        GC.Collect();
        for (int i = 0; i < 200; i++)
            GC.KeepAlive(new Node(new string('-', 3)));
        Show(((Node)FrozenObjects.Slots[0]).Name, ((Node)FrozenObjects.Slots[1]).Name, FrozenObjects.Ring.Next.Name, FrozenObjects.Pairs[0], FrozenObjects.Names[3]);
        Show(hash == gate.GetHashCode(), weak.Target == gate, cleared.IsAlive, table.TryGetValue(gate, out Node node) ? node.Name : null);
        Show(GC.GetGeneration(FrozenObjects.Slots) >= 1);
        lock (gate)
            Show(Monitor.IsEntered(gate), Monitor.IsEntered(FrozenObjects.Slots), Monitor.Wait(gate, 0));
        GCHandle pinned = GCHandle.Alloc(FrozenNumbers.Crc, GCHandleType.Pinned);
        Show(Marshal.ReadInt32(pinned.AddrOfPinnedObject(), 4));
        pinned.Free();
        try { FrozenObjects.Texts[0] = gate; } catch (ArrayTypeMismatchException) { Show("mismatch"); }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static WeakReference Drop()
    {
        var weak = new WeakReference(FrozenDropped.Value);
        FrozenDropped.Value = null;
        LateFinalizer.Value[0] = null;
        GC.SuppressFinalize(FrozenObjects.Immortal);
        GC.ReRegisterForFinalize(FrozenObjects.Immortal);
        return weak;
    }

    static void LeftToRunTime()
    {
        (FrozenNumbers.Crc[1], FrozenNumbers.Counter) = (7, FrozenNumbers.Counter + 1);
        Environment.SetEnvironmentVariable("LATE", "set");
        var culture = new System.Globalization.CultureInfo("");
        culture.NumberFormat.NumberDecimalSeparator = "!";
        Thread.CurrentThread.CurrentCulture = culture;
        Show(LateElement.Value, LateField.Value, LateStatic.Value, LateEnvironment.Value, LateCulture.Value, LateThread.Value);
        Show(FrozenObjects.Squares.Count, LateWriter.Value, FrozenObjects.Squares.Count);
        Show(LateHash.Value == LateHash.Key.GetHashCode(), LateSeed.Value == "text".GetHashCode());
        Show(LateLarge.Value.Length, LateSlow.Value, LateSecond.Value, LateFirst.Value);
        Show(LatePartly.Fixed, LatePartly.Peek(), LatePartly.Reassigned, LatePartly.Looped, LatePartly.Referenced, LatePartly.Huge.Length, LatePartly.Shape.Area);
        WeakReference dropped = Drop();
        GC.Collect();
        GC.WaitForPendingFinalizers();
        Show(dropped.IsAlive, Finalizable.Count);
        try { Show(LateThrower.Value); } catch (TypeInitializationException e) { Show(e.InnerException.GetType()); }
    }
}
