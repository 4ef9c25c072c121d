// Routes across a weighted map: A* and flood fill with struct keys in PriorityQueue, Dictionary, Queue and HashSet.
using System;
using System.Collections.Generic;

readonly record struct Cell(int X, int Y)
{
    public int DistanceTo(Cell other) => Math.Abs(X - other.X) + Math.Abs(Y - other.Y);
}

sealed class Map(int side, byte[] tolls)
{
    const byte Wall = 0;

    IEnumerable<Cell> Neighbours(Cell cell)
    {
        if (cell.X > 0) yield return cell with { X = cell.X - 1 };
        if (cell.Y > 0) yield return cell with { Y = cell.Y - 1 };
        if (cell.X < side - 1) yield return cell with { X = cell.X + 1 };
        if (cell.Y < side - 1) yield return cell with { Y = cell.Y + 1 };
    }

    int Toll(Cell cell) => tolls[cell.Y * side + cell.X];

    public int CheapestRoute(Cell start, Cell goal)
    {
        var costs = new Dictionary<Cell, int> { [start] = 0 };
        var frontier = new PriorityQueue<(Cell, int), int>();
        frontier.Enqueue((start, 0), 0);
        while (frontier.TryDequeue(out var entry, out _))
        {
            (Cell cell, int cost) = entry;
            if (cell == goal)
                return cost;
            if (cost > costs[cell])
                continue;
            foreach (Cell next in Neighbours(cell))
            {
                int total = cost + Toll(next);
                if (Toll(next) == Wall || (costs.TryGetValue(next, out int known) && known <= total))
                    continue;
                costs[next] = total;
                frontier.Enqueue((next, total), total + next.DistanceTo(goal));
            }
        }
        return -1;
    }

    public int CellsWithin(Cell start, int steps)
    {
        var seen = new HashSet<Cell> { start };
        var queue = new Queue<(Cell Cell, int Steps)>([(start, 0)]);
        while (queue.TryDequeue(out var entry) && entry.Steps < steps)
            foreach (Cell next in Neighbours(entry.Cell))
                if (Toll(next) != Wall && seen.Add(next))
                    queue.Enqueue((next, entry.Steps + 1));
        return seen.Count;
    }

    static void Main(string[] args)
    {
        const int Side = 96;
        var rng = new Rng(args);
        var map = new Map(Side, rng.NextArray(Side * Side, r => (byte)r.Next(7)));
        Cell[] stops = rng.NextArray(48, r => new Cell(r.Next(Side), r.Next(Side)));
        Bench.Run(() =>
        {
            long digest = 0;
            for (int i = 1; i < stops.Length; i++)
                digest = digest * 31 + map.CheapestRoute(stops[i - 1], stops[i]) + map.CellsWithin(stops[i], 30);
            return digest;
        });
    }
}
