using System.Runtime.InteropServices;

Console.WriteLine(Twice(21));

[DllImport("twice", EntryPoint = "twice")]
static extern int Twice(int value);
