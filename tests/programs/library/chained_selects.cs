// A chain of Selects calls its selectors and its source for the same elements and in the same order as on `dotnet`.
using System;
using System.Collections.Generic;
using System.Collections.ObjectModel;
using System.Linq;
using System.Text;

static class Program
{
    static readonly StringBuilder log = new();

    static T Note<T>(char step, T value) { log.Append(step).Append(value).Append(' '); return value; }

    static IEnumerable<int> Generated()
    {
        try { for (int i = 0; i < 5; i++) yield return Note('s', i); }
        finally { log.Append("disposed "); }
    }

    static readonly (string, Func<IEnumerable<int>>)[] Sources =
    [
        ("array", () => new[] { 0, 1, 2, 3, 4 }),
        ("list", () => new List<int> { 0, 1, 2, 3, 4 }),
        ("other list", () => new Collection<int> { 0, 1, 2, 3, 4 }),
        ("range", () => Enumerable.Range(0, 5)),
        ("part of a list", () => new List<int> { 9, 0, 1, 2, 3, 4 }.Skip(1)),
        ("generator", Generated),
        ("iterator", () => Generated().Append(5)),
        ("filtered array", () => new[] { 0, 1, 2, 3, 4 }.Where(x => Note('w', x) != 1)),
        ("filtered list", () => new List<int> { 0, 1, 2, 3, 4 }.Where(x => Note('w', x) != 1)),
        ("filtered generator", () => Generated().Where(x => x != 1)),
    ];

    static readonly (string, Func<IEnumerable<string>, object>)[] Operations =
    [
        ("all", q => string.Join(',', q)),
        ("array", q => string.Join(',', q.ToArray())),
        ("list", q => q.ToList() is var list ? (list.Count, list.Capacity) : default),
        ("count", q => (q.Count(), q.TryGetNonEnumeratedCount(out int count), count)),
        ("any", q => q.Any()),
        ("first", q => q.First()),
        ("last", q => q.Last()),
        ("element", q => (q.ElementAt(2), q.ElementAtOrDefault(9))),
        ("contains", q => q.Contains("2")),
        ("skip", q => string.Join(',', q.Skip(2))),
        ("skip all", q => q.Skip(9).Count()),
        ("take", q => q.Take(3).Last()),
        ("part, projected", q => q.Skip(1).Take(3).Select(x => Note('i', x.Length)).Skip(1).Sum()),
    ];

    static void Main()
    {
        foreach (var (source, make) in Sources)
            foreach (var (operation, run) in Operations)
            {
                var two = make().Select(x => Note('f', x * 1L)).Select(x => Note('g', x.ToString()));
                var three = make().Select(x => Note('f', x * 1L)).Select(x => Note('g', x * 1.0)).Select(x => Note('h', x.ToString()));
                Console.WriteLine($"{source}, {operation}: {run(two)} {run(three)} after {log}");
                log.Clear();
            }

        var growing = new List<int> { 1, 2, 3 };
        Console.WriteLine(growing.Select(x => { growing.Add(x); return x * 2L; }).Select(x => x + 0.5).ToList().Count);
    }
}
