// Random formulas, built as expression trees and compiled once, then evaluated over a table.
using System;
using System.Linq.Expressions;

sealed class Reading(Rng rng)
{
    public int Low { get; } = rng.Next(100);
    public int High { get; } = rng.Next(1000);
    public string Station { get; } = rng.NextWord();
}

static class Formulas
{
    static readonly ParameterExpression Row = Expression.Parameter(typeof(Reading));

    static Expression Make(Rng rng, int depth) => (depth == 0 ? rng.Next(4) : 4 + rng.Next(4)) switch
    {
        0 => Expression.Constant(rng.Next(50)),
        1 => Expression.Property(Row, "Low"),
        2 => Expression.Property(Row, "High"),
        3 => Expression.Property(Expression.Property(Row, "Station"), "Length"),
        4 => Expression.Add(Make(rng, depth - 1), Make(rng, depth - 1)),
        5 => Expression.Multiply(Make(rng, depth - 1), Make(rng, depth - 1)),
        6 => Expression.Call(typeof(Math), "Max", null, Make(rng, depth - 1), Make(rng, depth - 1)),
        _ => Expression.Condition(Expression.LessThan(Make(rng, 0), Make(rng, 0)), Make(rng, depth - 1), Make(rng, 0)),
    };

    static void Main(string[] args)
    {
        var rng = new Rng(args);
        Reading[] readings = rng.NextArray(20000, rng => new Reading(rng));
        Func<Reading, int>[] formulas = rng.NextArray(100, rng => Expression.Lambda<Func<Reading, int>>(Make(rng, 3), Row).Compile());
        Bench.Run(() =>
        {
            long checksum = 0;
            foreach (Func<Reading, int> formula in formulas)
                foreach (Reading reading in readings)
                    checksum = checksum * 31 + formula(reading);
            return checksum;
        });
    }
}
