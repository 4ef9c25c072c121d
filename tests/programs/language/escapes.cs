// Objects that may or may not outlive their method keep their identity and their references, wherever they live.
// also: stress
using System;
using System.Collections.Generic;
using System.Runtime.CompilerServices;

sealed class Cell
{
    public int Value;
    public Cell Next;
    public string Text;
}

interface IShape { int Sides(); }
struct Square : IShape { public int Calls; public int Sides() => 4 + Calls++; }

static class Program
{
    const MethodImplOptions Opaque = MethodImplOptions.NoInlining;
    static object kept;

    static void Show(string label, object value) => Console.WriteLine($"{label}: {value}");
    [MethodImpl(Opaque)] static T Hide<T>(T value) => value;
    [MethodImpl(Opaque)] static int Read(Cell cell) => cell.Value + cell.Text.Length;
    [MethodImpl(Opaque)] static void Fill(Cell cell, int n) => cell.Text = new string('x', n);
    [MethodImpl(Opaque)] static void Keep(Cell cell) => kept = cell;
    [MethodImpl(Opaque)] static void Churn() { GC.Collect(); for (int i = 0; i < 2000; i++) Hide(new string('y', i % 50)); }

    static int FreshEachTime(int count)
    {
        int sum = 0;
        for (int i = 0; i < count; i++)
        {
            var counts = new int[8];
            counts[i & 7] += i;
            sum += counts[Hide(3)];
        }
        return sum;
    }

    static int PreviousSurvives(int count)
    {
        int sum = 0;
        Cell previous = null;
        for (int i = 0; i < count; i++)
        {
            var cell = new Cell { Value = i };
            sum += previous == null ? 0 : cell.Value * previous.Value;
            previous = cell;
        }
        return sum;
    }

    static string Borrowed(int n)
    {
        var cell = new Cell { Value = n };
        Fill(cell, n);
        Churn();
        return cell.Text + Read(cell);
    }

    static int InnerEscapes(int n)
    {
        var outer = new Cell { Next = new Cell { Value = n } };
        Keep(outer.Next);
        return outer.Next.Value;
    }

    static int Closure(int count)
    {
        int sum = 0;
        Action<int> add = n => sum += n;
        for (int i = 0; i < count; i++) add(i);
        return sum;
    }

    static int Boxed()
    {
        IShape shape = new Square();
        return shape.Sides() + shape.Sides();
    }

    static int Enumerated(List<int> list)
    {
        int sum = 0;
        foreach (int n in (IEnumerable<int>)list) sum += n;
        return sum;
    }

    static int AcrossThrow()
    {
        var cell = new Cell();
        try { cell.Value = 1; cell.Value = 2 / Hide(0); }
        catch (DivideByZeroException) { cell.Value += 10; }
        return cell.Value;
    }

    static void Main()
    {
        Show("fresh each time", FreshEachTime(Hide(100)));
        Show("previous survives", PreviousSurvives(Hide(10)));
        Show("borrowed", Borrowed(Hide(7)));
        Show("inner escapes", InnerEscapes(Hide(5)));
        Churn();
        Show("kept", ((Cell)kept).Value);
        Show("closure", Closure(Hide(100)));
        Show("boxed", Boxed());
        Show("enumerated", Enumerated(Hide(new List<int> { 1, 2, 3 })));
        Show("across a throw", AcrossThrow());
        Show("distinct", ReferenceEquals(new Cell(), new Cell()));
    }
}
