// Two-pass exception handling: filters run before finally blocks, and handlers may themselves throw.
// also: stress
// also: run-time
using System;
using System.Runtime.CompilerServices;

sealed class Tagged<T>(string message) : Exception(message);

static class Program
{
    static bool Log(string text, bool result = true) { Console.Write($" {text}"); return result; }

    [MethodImpl(MethodImplOptions.NoInlining)] static bool Fail(string message) => throw new InvalidOperationException(message);

    static void Case(string label, Action work)
    {
        Console.Write($"{label}:");
        try { work(); }
        catch (Exception e) { Log($"escaped({e.Message})"); }
        Console.WriteLine();
    }

    static void Nest(int depth)
    {
        try { if (depth == 0) Fail("deep"); else Nest(depth - 1); }
        catch (Exception) when (Log($"filter{depth}", depth == 2)) { Log($"catch{depth}"); }
        finally { Log($"finally{depth}"); }
    }

    static void Guarded(string name) { try { Fail(name); } finally { Log($"finally({name})"); } }
    static bool Recovers() { try { Guarded("nested"); } catch (Exception e) { Log($"catch({e.Message})"); } return true; }
    static bool Explodes() { Guarded("in filter"); return true; }
    static int ReturnThenChange() { int n = 1; try { return n; } finally { n = 2; Log($"n={n}"); } }

    static void Catches<T>(Exception thrown)
    {
        try { throw thrown; }
        catch (Tagged<T> e) { Log($"matched({e.Message})"); }
    }

    static void Main()
    {
        Case("across frames", () => Nest(3));
        Case("filter sees state before finally", () =>
        {
            int state = 1;
            try { try { state = 2; Fail("x"); state = 3; } finally { Log($"finally sees {state}"); state *= 10; } }
            catch (Exception) when (Log($"filter sees {state++}")) { Log($"catch sees {state}"); }
        });
        Case("throwing filter declines", () =>
        {
            try { Guarded("outer"); }
            catch (Exception) when (Explodes()) { Log("wrong"); }
            catch (Exception e) { Log($"catch({e.Message})"); }
        });
        Case("filter handles its own", () => { try { Guarded("outer"); } catch (Exception e) when (Recovers()) { Log(e.Message); } });
        Case("finally replaces", () =>
        {
            try { try { Fail("first"); } finally { Fail("second"); } }
            catch (Exception e) when (Log($"filter({e.Message})")) { Log($"catch({e.Message})"); }
        });
        Case("finally handles its own", () => { try { Fail("kept"); } finally { Recovers(); } });
        Case("sibling does not catch", () =>
        {
            try { throw new ArgumentException("a"); }
            catch (ArgumentException) { Fail("from catch"); }
            catch (InvalidOperationException) { Log("wrong"); }
            finally { Log("finally"); }
        });
        Case("rethrow keeps the object", () =>
        {
            var original = new Exception("original");
            try { try { throw original; } catch (Exception e) { e = null; Recovers(); throw; } }
            catch (Exception e) { Log($"{ReferenceEquals(e, original)}"); }
        });
        Case("return value fixed first", () => Log($"returned {ReturnThenChange()}"));
        Case("jumps through finally", () =>
        {
            for (int i = 0; i < 5; i++)
                try
                {
                    try { if (i == 0) continue; if (i == 1) Fail("x"); if (i == 3) goto done; Log("body"); }
                    catch (InvalidOperationException) { continue; }
                    finally { Log($"inner{i}"); }
                }
                finally { Log($"outer{i}"); }
            Log("wrong");
            done: Log("done");
        });
        Case("locals survive", () =>
        {
            long sum = 0; double real = 1; int i = 0; var pair = (text: "", count: 0);
            try { for (; ; i++) { sum += i; real *= 1.5; pair = (pair.text + i, pair.count + 2); if (i == 6) Fail("x"); sum += 100; } }
            catch (InvalidOperationException) { Log($"{i} {sum} {real} {pair}"); }
        });
        Case("generic match", () => Catches<string>(new Tagged<string>("string")));
        Case("generic mismatch", () => Catches<object>(new Tagged<string>("string")));
        Case("generic value match", () => Catches<int>(new Tagged<int>("int")));
        Case("throw null", () => { try { throw null; } catch (NullReferenceException) { Log("null reference"); } });
    }
}
