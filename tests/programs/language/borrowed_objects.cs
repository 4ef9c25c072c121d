// Objects that are passed to methods which are not inlined. Some are only borrowed; the others get out in some way.
// also: stress
using System;
using System.Collections.Generic;
using System.Runtime.CompilerServices;
using static System.Runtime.CompilerServices.MethodImplOptions;

class Cell(int value)
{
    public int Value = value;
    public Cell? Next;
    public string? Text;
    public virtual int Read() => Value;
}

class Registering(int value) : Cell(value)
{
    public override int Read() { Program.Kept.Add(this); return Value; }
}

class Carrier(Cell cell) : Exception { public Cell Cell = cell; }
struct Wrapper { public Cell Cell; public long A, B, C, D; }
ref struct Cursor { public ref int Place; }

static class Program
{
    public static readonly List<Cell> Kept = [];
    static Func<int>? keptFunction;

    [MethodImpl(NoInlining)] static int Read(Cell cell) => cell.Read();
    [MethodImpl(NoInlining)] static Cell Same(Cell cell) => cell;
    [MethodImpl(NoInlining)] static Cell? NextOf(Cell cell) => cell.Next;
    [MethodImpl(NoInlining)] static ref int PlaceIn(Cell cell) => ref cell.Value;
    [MethodImpl(NoInlining)] static void Link(Cell from, Cell to) => from.Next = to;
    [MethodImpl(NoInlining)] static void GiveBack(Cell cell, out Cell result) => result = cell;
    [MethodImpl(NoInlining)] static Wrapper Wrap(Cell cell) => new() { Cell = cell };
    [MethodImpl(NoInlining)] static void Point(Cell cell, ref Cursor cursor) => cursor.Place = ref cell.Value;
    [MethodImpl(NoInlining)] static void Throw(Cell cell) => throw new Carrier(cell);
    [MethodImpl(NoInlining)] static int Invoke(Func<int> function) => function();
    [MethodImpl(NoInlining)] static void KeepTarget(Func<int> function) => Kept.Add((Cell)function.Target!);
    [MethodImpl(NoInlining)] static void Combine(Func<int> function) => keptFunction += function;
    [MethodImpl(NoInlining)] static bool AreSame(Cell? a, Cell? b) => a == b;
    [MethodImpl(NoInlining)] static int Sum(int[] numbers) { int sum = 0; foreach (int number in numbers) sum += number; return sum; }
    [MethodImpl(NoInlining)] static void Name(Cell cell) => cell.Text = new string('x', cell.Value);

    [MethodImpl(NoInlining)] static Cell Returned(int n) => Same(new Cell(n));
    [MethodImpl(NoInlining)] static Cell? ReturnedFromAField(int n) => NextOf(new Cell(0) { Next = new Cell(n) });
    [MethodImpl(NoInlining)] static ref int ReturnedByReference(int n) => ref PlaceIn(new Cell(n));
    [MethodImpl(NoInlining)] static Cell ReturnedInAStruct(int n) => Wrap(new Cell(n)).Cell;
    [MethodImpl(NoInlining)] static Cell ReturnedAsOut(int n) { GiveBack(new Cell(n), out Cell cell); return cell; }
    [MethodImpl(NoInlining)] static void LinkedToAParameter(Cell owner, int n) => Link(owner, new Cell(n));
    [MethodImpl(NoInlining)] static void PointedTo(ref Cursor cursor, int n) => Point(new Cell(n), ref cursor);
    [MethodImpl(NoInlining)] static void Thrown(int n) => Throw(new Cell(n));
    [MethodImpl(NoInlining)] static int KeptByAnOverride(int n) => Read(new Cell(n)) + Read(new Registering(n));
    [MethodImpl(NoInlining)] static int KeptByItsDelegate(int n) => Invoke(new Registering(n).Read);
    [MethodImpl(NoInlining)] static void KeptAsATarget(int n) => KeepTarget(new Cell(n).Read);
    [MethodImpl(NoInlining)] static void KeptAsAClosure(int n) => Combine(() => n);
    [MethodImpl(NoInlining)] static int KeptByALambda(int n) => Invoke(() => { keptFunction += () => n + 1; return n; });

    [MethodImpl(NoInlining)]
    static int AcrossIterations(int count)
    {
        Cell? last = null;
        int sum = 0;
        for (int index = 0; index < count; index++)
        {
            var cell = new Cell(index);
            sum += (last == null ? 0 : Read(last)) + (AreSame(cell, last) ? 1000 : 0) + Sum([index, sum]);
            last = cell;
        }
        return sum;
    }

    [MethodImpl(NoInlining)]
    static int InAnOuterObject(int count)
    {
        var head = new Cell(0);
        int sum = 0;
        for (int index = 0; index < count; index++)
        {
            var cell = new Cell(index);
            sum += NextOf(head)?.Value ?? 0;
            head.Next = cell;
        }
        return sum;
    }

    [MethodImpl(NoInlining)]
    static int ClearedEachTime(int count)
    {
        int sum = 0;
        for (int index = 0; index < count; index++)
        {
            var cell = new Cell(index + 1);
            sum += cell.Text?.Length ?? 0;
            Name(cell);
            GC.Collect();
            Overwrite(3);
            sum += cell.Text!.Length + cell.Text[0];
        }
        return sum;
    }

    [MethodImpl(NoInlining)]
    static int Recursive(Cell? outer, int depth)
    {
        var cell = new Cell(depth) { Next = outer };
        int sum = 0;
        for (Cell? each = cell; depth == 0 && each != null; each = each.Next)
            sum += each.Value;
        return depth == 0 ? sum : Recursive(cell, depth - 1) + cell.Value;
    }

    /// <summary>Fills the stack and the free heap with other bytes.</summary>
    [MethodImpl(NoInlining)]
    static int Overwrite(int depth)
    {
        Span<int> junk = stackalloc int[64];
        junk.Fill(new string('y', depth + 1).Length * -7);
        return depth == 0 ? junk[5] : Overwrite(depth - 1) + junk[9];
    }

    static void Main()
    {
        for (int n = 1; n <= 2; n++)
        {
            Cell owner = new(0);
            Cursor cursor = default;
            Kept.AddRange([Returned(n), ReturnedFromAField(n + 10)!, ReturnedInAStruct(n + 20), ReturnedAsOut(n + 30)]);
            ref int place = ref ReturnedByReference(n + 40);
            LinkedToAParameter(owner, n + 50);
            PointedTo(ref cursor, n + 60);
            try { Thrown(n + 70); } catch (Carrier carrier) { Kept.Add(carrier.Cell); }
            KeptAsATarget(n + 80);
            KeptAsAClosure(n + 90);
            Console.WriteLine($"{KeptByAnOverride(n + 100)} {KeptByItsDelegate(n + 110)} {KeptByALambda(n + 120)}");
            Overwrite(8);
            Console.WriteLine($"{place} {owner.Next!.Value} {cursor.Place}");
            Console.WriteLine($"{AcrossIterations(n + 4)} {InAnOuterObject(n + 4)} {ClearedEachTime(n + 2)} {Recursive(null, n + 4)}");
        }
        Console.WriteLine(string.Join(' ', Kept.ConvertAll(cell => cell.Value)));
        Console.WriteLine(string.Join(' ', Array.ConvertAll(keptFunction!.GetInvocationList(), each => ((Func<int>)each)())));
    }
}
