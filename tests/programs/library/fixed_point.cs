// Formats with a fixed number of decimal places: ties, carries, tiny and huge numbers, and random ones of each size.
using System;
using System.Globalization;

string[] formats = ["F0", "F1", "F2", "F3", "F9", "F10", "N2", "N0", "P1", "C", "0.00", "#,0.###", "E3", "G5"];
CultureInfo.CurrentCulture = CultureInfo.InvariantCulture;
double[] edges = [0, -0.0, 0.5, 1.5, 2.5, 0.125, 0.375, 1.005, 0.995, 9.9951, 99.999, 0.004, 0.005, 0.0051, -0.004, 1e-30, 100, 4503599627370495.5, 9.3e18, 1e22, double.Epsilon];
foreach (double edge in edges)
    Console.WriteLine(string.Join(' ', Array.ConvertAll(formats, edge.ToString)));

var random = new Random(3);
foreach (string format in formats)
{
    long digest = 0;
    for (int i = 0; i < 6000; i++)
    {
        double value = i % 3 == 0 ? random.Next(-100_000, 100_000) / 1000.0 : Math.ScaleB(random.NextDouble() - 0.5, random.Next(-40, 70));
        foreach (char letter in value.ToString(format) + ((float)value).ToString(format) + ((Half)value).ToString(format))
            digest = digest * 31 + letter;
    }
    Console.WriteLine($"{format}: {digest:x16}");
}
