Console.WriteLine("Hello from Bazel");
