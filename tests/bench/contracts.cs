// Round trips through System.Text.Json, which finds the records' members by reflection.
using System;
using System.Collections.Generic;
using System.Text.Json;

enum Berth { Deck, Hold, Reefer }

sealed record Container(string Code, Berth Berth, double Tonnes, bool? Inspected);

sealed record Voyage(int Number, DateOnly Sailing, List<Container> Cargo, Dictionary<string, int> Calls);

static class Contracts
{
    static Container MakeContainer(Rng rng) =>
        new(rng.NextWord(), (Berth)rng.Next(3), rng.Next(3000) / 100.0, rng.Next(3) == 0 ? null : true);

    static Voyage MakeVoyage(Rng rng) => new(
        rng.Next(100000), new DateOnly(2020, 1, 1).AddDays(rng.Next(2000)), [.. rng.NextArray(rng.Next(12), MakeContainer)],
        new() { [rng.NextWord()] = rng.Next(30), [rng.NextWord()] = rng.Next(30) });

    static void Main(string[] args)
    {
        Voyage[] voyages = new Rng(args).NextArray(2000, MakeVoyage);
        Bench.Run(() =>
        {
            long checksum = 0;
            foreach (Voyage voyage in voyages)
            {
                byte[] bytes = JsonSerializer.SerializeToUtf8Bytes(voyage);
                checksum = checksum * 31 + bytes.Length + JsonSerializer.Deserialize<Voyage>(bytes).Cargo.Count;
            }
            return checksum;
        });
    }
}
