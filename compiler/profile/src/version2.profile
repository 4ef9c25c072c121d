cilc-profile 2
program 0123456789abcdef
root type	Square, Shapes
generated [["Seven()","","0a1d2a"],["System.Int32, System.Private.CoreLib"]]
function 0000000000000abc Shapes.Sum(Shape[], int)~90af
entries 1
branch 27 1000 1
call 12 1000
target 900 0000000000000def Square.Area()~5b1c
function 0000000000000123 System.Math.Abs(int)~77e0
framework
entries 900
end abf04a343e2968e0
