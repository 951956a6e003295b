# The part of install.cmake that depends on the prefix or runs the binary, and so waits until installation.
file(MAKE_DIRECTORY ${made})

execute_process(COMMAND ${picket} man COMMAND gzip -9n OUTPUT_FILE ${made}/picket.1.gz COMMAND_ERROR_IS_FATAL ANY)
file(INSTALL ${made}/picket.1.gz DESTINATION ${CMAKE_INSTALL_PREFIX}/share/man/man1)
execute_process(COMMAND ${picket} completion bash OUTPUT_FILE ${made}/picket COMMAND_ERROR_IS_FATAL ANY)
file(INSTALL ${made}/picket DESTINATION ${CMAKE_INSTALL_PREFIX}/share/bash-completion/completions)

file(GLOB units RELATIVE ${source}/cross/systemd ${source}/cross/systemd/*)
foreach(unit ${units})
  file(READ ${source}/cross/systemd/${unit} text)
  string(REPLACE /usr/bin/picket ${CMAKE_INSTALL_PREFIX}/bin/picket text "${text}")
  file(WRITE ${made}/${unit} "${text}")
  file(INSTALL ${made}/${unit} DESTINATION ${CMAKE_INSTALL_PREFIX}/lib/systemd/system)
endforeach()

# Left by root, it would stop the build's owner from packing it.
file(REMOVE_RECURSE ${made})

# An operator's own file stays as it is.
macro(install_default file folder name)
  if(NOT EXISTS $ENV{DESTDIR}${folder}/${name})
    file(INSTALL ${source}/cross/debian/${file} DESTINATION ${folder} RENAME ${name} ${ARGN})
  endif()
endmacro()

# systemd looks for units under these prefixes alone. Any other gets nothing outside itself.
if(CMAKE_INSTALL_PREFIX MATCHES "^/usr(/local)?$")
  install_default(agent.yaml /etc/picket agent.yaml FILE_PERMISSIONS OWNER_READ OWNER_WRITE)
  install_default(needrestart.conf /etc/needrestart/conf.d picket.conf)
endif()
