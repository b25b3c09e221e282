# Runs the program DEMO on good files and bad, in a folder of its own.
set(folder ${CMAKE_CURRENT_BINARY_DIR}/demo-test)
file(REMOVE_RECURSE ${folder})
file(MAKE_DIRECTORY ${folder})

function(expect status pattern)
  execute_process(COMMAND ${DEMO} ${ARGN} WORKING_DIRECTORY ${folder}
    RESULT_VARIABLE result OUTPUT_VARIABLE text ERROR_VARIABLE text)
  if(NOT result STREQUAL status OR NOT text MATCHES "${pattern}")
    message(SEND_ERROR "with '${ARGN}', expected ${status} and '${pattern}', got ${result}: ${text}")
  endif()
endfunction()

expect(0 "\nfused +1 ")
expect(0 "Wrote a b.png" braze-demo.png "a b.png")
expect(1 "would overwrite" braze-demo.png)
expect(1 "cannot read missing.png: No such file" missing.png)
expect(1 "cannot write nowhere/out.png" braze-demo.png nowhere/out.png)
file(WRITE ${folder}/text.png "not a picture")
expect(1 "cannot decode text.png" text.png)
file(TOUCH ${folder}/empty.jpg)
expect(1 "cannot decode empty.jpg" empty.jpg)
expect(2 "usage" one two three)
