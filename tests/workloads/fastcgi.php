<?php
// usage: php fastcgi.php SOCKET SCRIPT...
// Asks a FastCGI server for each of the scripts in turn, for as long as it answers.

function record(int $type, string $content): string
{
    return pack('CCnnCx', 1, $type, 1, strlen($content), 0) . $content;
}

function pair(string $name, string $value): string
{
    return pack('NN', strlen($name) | 1 << 31, strlen($value) | 1 << 31) . $name . $value;
}

const BEGIN_REQUEST = 1;
const PARAMETERS = 4;
const INPUT = 5;

for (;;) {
    foreach (array_slice($argv, 2) as $script) {
        $server = @stream_socket_client("unix://$argv[1]") or exit;
        fwrite($server, record(BEGIN_REQUEST, pack('nx6', 1))
            . record(PARAMETERS, pair('REQUEST_METHOD', 'GET') . pair('SCRIPT_FILENAME', $script))
            . record(PARAMETERS, '') . record(INPUT, ''));
        stream_get_contents($server);
    }
}
