// Vectors wherever a struct can be, and the framework's vector paths at every length and alignment.
// tests/simd checks the operations themselves. Nothing printed here depends on the size of Vector<T>.
using System;
using System.Buffers;
using System.Collections.Generic;
using System.Linq;
using System.Numerics;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Runtime.Intrinsics;
using System.Text;
using System.Threading;

var ints = Vector128.Create(1, -2, 3, 4);
var holder = new Holder { Tag = 7, Wide = Vector256.Create(ints, -ints), Pair = new(9, ints.AsSingle(), "text") };
holder.Wide += Vector256<int>.One;
Show("fields", $"{holder.Wide} {holder.Wide.GetUpper()[3]} {Swap(holder.Pair).Bits.AsInt32()} {Unsafe.SizeOf<Pair>()}");
Show("overlay", new Overlay { Vector = ints }.High);

var array = new Vector512<short>[3];
array[1] = Vector512<short>.Indices;
MemoryMarshal.Cast<Vector512<short>, short>(array.AsSpan())[33] = 99;
Show("arrays", $"{Vector512.Sum(array[1])} {Array.IndexOf(array, array[1])} {(new Vector128<int>[2, 2])[1, 1]}");

object box = ints;
Vector128<int>? maybe = ints;
Show("boxes", $"{(Vector128<int>)box * 2} {box.Equals(maybe)} {box is Vector128<uint>} {new HashSet<Vector128<int>> { ints, ints }.Count}");
Show("equality", $"{Vector128.Create(float.NaN).Equals(Vector128.Create(float.NaN))} {ints.Equals(ints + ints)} {ints.Equals(ints)}");
Func<Vector128<int>, Vector512<long>, Vector256<double>> call = (a, b) => Vector256.Create((double)a[0] + b[7] + ints[3]);
Show("calls", $"{call(ints, Vector512<long>.Indices)} {Many(1, array[1], array[1], array[1], 2.5, array[1], array[1])}");
try { ints += ints; _ = ints / Vector128<int>.Indices; }
catch (DivideByZeroException) when (ints[1] == -4) { Show("filter", ints); }
Show("joins", (args.Length == 0 ? ints : Vector128<int>.Zero).WithElement(args.Length + 1, 5));
Show("halves", $"{ints.GetUpper()} {Vector128.Create(ints.GetUpper(), ints.GetLower())} {Unsafe.BitCast<Vector128<int>, Guid>(ints)}");
Show("frozen", $"{Tables.Reversed} {Tables.Scaled} {Tables.Pair.Bits} {Tables.Product} {Tables.Position}");
Show("frozen search", "the rhythm of a sphinx, in a sentence of some length".AsSpan().LastIndexOfAny(Tables.Vowels));

Fails("element type", () => Vector128<char>.Zero + Vector128<char>.Zero);
Fails("cast", () => Vector256.Create(1).As<int, bool>());
Fails("index", () => ints[4]);
Fails("short span", () => new Vector<int>(new int[3]));
Fails("null", () => Vector128.LoadUnsafe(ref Unsafe.NullRef<int>()));
Fails("atomic", () => Interlocked.Exchange(ref holder.Wide, default));

var hash = 0L;
var text = string.Concat(Enumerable.Range(0, 160).Select(i => i % 47 == 46 ? 'é' : (char)('A' + i * 7 % 58)));
var numbers = text.Select(letter => letter * 1000 - 90000).ToArray();
for (var start = 0; start < 5; start++)
    for (var length = 0; length < 150; length++)
    {
        var slice = text.AsSpan(start, length);
        var bytes = Encoding.UTF8.GetBytes(slice.ToArray());
        Mix(slice.IndexOf('é'), slice.LastIndexOf('A'), slice.IndexOfAny('z', 'é', '_'), slice.IndexOfAny(Tables.Vowels));
        Mix(slice.IndexOf("ip"), slice.Count('H'), slice.IndexOfAnyExceptInRange('A', 'z'), slice.SequenceCompareTo(text));
        Mix(bytes.Length, Encoding.UTF8.GetString(bytes).AsSpan().CommonPrefixLength(slice), Ascii.IsValid(bytes) ? 1 : 0);
        Mix(Convert.FromBase64String(Convert.ToBase64String(bytes)).AsSpan().IndexOf((byte)0xC3), Convert.ToHexString(bytes).LastIndexOf('C'));
        var part = numbers[start..(start + length + 1)];
        part.AsSpan().Reverse();
        Mix(part.Sum(), part.Min(), part.Max(), part[length / 2]);
    }
Show("framework", hash);

void Mix(params ReadOnlySpan<int> values) { foreach (var value in values) hash = hash * 31 + value; }

[MethodImpl(MethodImplOptions.NoInlining)]
static Pair Swap(Pair pair) => pair with { Bits = Vector128.Shuffle(pair.Bits, Vector128.Create(3, 2, 1, 0)) };

[MethodImpl(MethodImplOptions.NoInlining)]
static (Vector256<short>, Vector256<short>) Many(int a, Vector512<short> b, Vector512<short> c, Vector512<short> d, double e, Vector512<short> f, Vector512<short> g) =>
    ((b + c + d).GetLower() * (short)a, (f * g).GetUpper() * (short)e);

static void Fails<T>(string label, Func<T> compute)
{
    try { compute(); Show(label, "succeeds"); }
    catch (Exception exception) { Show(label, $"{exception.GetType().Name}: {exception.Message}"); }
}

static void Show(string label, object value) => Console.WriteLine($"{label}: {value}");

class Holder
{
    public byte Tag;
    public Vector256<int> Wide;
    public Pair Pair;
}

record struct Pair(byte Tag, Vector128<float> Bits, string Name);

[StructLayout(LayoutKind.Explicit)]
struct Overlay
{
    [FieldOffset(0)] public Vector128<int> Vector;
    [FieldOffset(8)] public long High;
}

static class Tables
{
    public static readonly Vector128<byte> Reversed = Vector128.Shuffle(Vector128<byte>.Indices, Vector128.Create((byte)16) - Vector128<byte>.Indices);
    public static readonly Vector256<float> Scaled = Vector256.ConvertToSingle(Vector256.Max(Vector256<int>.Indices << 2, Vector256.Create(9))) / 8;
    public static readonly Pair Pair = new(1, new Vector3(1, 2, 3).AsVector128() * Vector128.Sum(Vector128.Create(1f, 2, 3, 4)), "frozen");
    public static readonly UInt128 Product = (UInt128)ulong.MaxValue * 12345678901234567 / 1000000007;
    public static readonly int Position = "a string that is long enough for the widest of the vector paths, twice over".IndexOf('w');
    public static readonly SearchValues<char> Vowels = SearchValues.Create("aeiouy");
}
