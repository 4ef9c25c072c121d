// Dynamic programming on rectangular and jagged arrays: edit distance, a knapsack and all shortest paths.
using System;

static class Tables
{
    static int EditDistance(string from, string to)
    {
        var cost = new int[from.Length + 1, to.Length + 1];
        for (int i = 0; i <= from.Length; i++)
            cost[i, 0] = i;
        for (int j = 0; j <= to.Length; j++)
            cost[0, j] = j;
        for (int i = 1; i <= from.Length; i++)
            for (int j = 1; j <= to.Length; j++)
            {
                int replace = cost[i - 1, j - 1] + (from[i - 1] == to[j - 1] ? 0 : 1);
                cost[i, j] = Math.Min(replace, Math.Min(cost[i - 1, j], cost[i, j - 1]) + 1);
            }
        return cost[from.Length, to.Length];
    }

    static int BestLoad((int Weight, int Value)[] goods, int capacity)
    {
        var best = new int[goods.Length + 1][];
        best[0] = new int[capacity + 1];
        for (int i = 0; i < goods.Length; i++)
        {
            best[i + 1] = (int[])best[i].Clone();
            for (int room = goods[i].Weight; room <= capacity; room++)
                best[i + 1][room] = Math.Max(best[i][room], best[i][room - goods[i].Weight] + goods[i].Value);
        }
        return best[goods.Length][capacity];
    }

    static long SumOfShortestPaths(int[,] roads)
    {
        var distance = (int[,])roads.Clone();
        int towns = distance.GetLength(0);
        for (int via = 0; via < towns; via++)
            for (int from = 0; from < towns; from++)
                for (int to = 0; to < towns; to++)
                    if (distance[from, via] + distance[via, to] < distance[from, to])
                        distance[from, to] = distance[from, via] + distance[via, to];
        long sum = 0;
        foreach (int each in distance)
            sum += each;
        return sum;
    }

    static void Main(string[] args)
    {
        const int Towns = 160;
        var rng = new Rng(args);
        string[] genes = rng.NextArray(200, _ => new string(rng.NextArray(100 + rng.Next(40), r => "ACGT"[r.Next(4)])));
        var goods = rng.NextArray(600, r => (1 + r.Next(90), 1 + r.Next(1000)));
        var roads = new int[Towns, Towns];
        for (int i = 0; i < roads.Length; i++)
            roads[i / Towns, i % Towns] = 1 + rng.Next(1000);
        Bench.Run(() =>
        {
            long digest = BestLoad(goods, 4000) + SumOfShortestPaths(roads);
            for (int i = 1; i < genes.Length; i++)
                digest = digest * 31 + EditDistance(genes[i - 1], genes[i]);
            return digest;
        });
    }
}
