// Prices baskets in a functional style: short-lived records, closures, boxes, small arrays and interface enumerators.
using System;
using System.Collections.Generic;

sealed record Money(long Cents)
{
    public static Money operator +(Money a, Money b) => new(a.Cents + b.Cents);

    public Money Percent(int percent) => new(Cents * percent / 100);
}

sealed record Item(Money Price, int Count, bool Taxed);

sealed class Maybe<T>(T value, bool present)
{
    public Maybe<T> Where(Func<T, bool> keep) => new(value, present && keep(value));

    public Maybe<U> Map<U>(Func<T, U> convert) => new(present ? convert(value) : default, present);

    public T Or(T other) => present ? value : other;
}

static class Checkout
{
    static long Weigh(params object[] facts)
    {
        long weight = 0;
        foreach (object fact in facts)
            weight += fact switch { int number => number, long number => number >> 3, true => 1, _ => 0 };
        return weight;
    }

    static long Price(IEnumerable<Item> basket, int tax, int bulk)
    {
        var total = new Money(0);
        long audit = 0;
        foreach (Item item in basket)
        {
            Money gross = item.Price.Percent(100 * item.Count);
            Money rebate = new Maybe<Item>(item, true)
                .Where(each => each.Count >= bulk)
                .Map(each => gross.Percent(-each.Count))
                .Or(new Money(0));
            Item billed = item with { Price = gross + rebate };
            total += billed.Taxed ? billed.Price.Percent(100 + tax) : billed.Price;
            audit += Weigh(billed.Count, rebate.Cents, billed.Taxed);
        }
        return total.Cents ^ audit;
    }

    static void Main(string[] args)
    {
        List<Item>[] baskets = new Rng(args).NextArray(2000, rng => new List<Item>(
            rng.NextArray(1 + rng.Next(8), r => new Item(new Money(r.Next(5000)), 1 + r.NextSkewed(12), r.Next(8) > 0))));
        Bench.Run(() =>
        {
            long digest = 0;
            for (int tax = 0; tax < 40; tax++)
                foreach (List<Item> basket in baskets)
                    digest = digest * 31 + Price(basket, tax, 3 + tax % 4);
            return digest;
        });
    }
}
